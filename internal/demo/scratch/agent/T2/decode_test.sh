. ./decode.sh
expect 3 decode III
expect 4 decode IV
expect 66 decode LXVI
expect 1994 decode MCMXCIV
