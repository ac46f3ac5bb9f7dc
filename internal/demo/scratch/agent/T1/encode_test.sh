. ./encode.sh
expect I encode 1
expect IV encode 4
expect XLII encode 42
expect MCMXCIV encode 1994
expect MMMCMXCIX encode 3999
