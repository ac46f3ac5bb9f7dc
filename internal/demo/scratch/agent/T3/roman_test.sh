expect MMXXVI sh roman.sh 2026
expect 2026 sh roman.sh MMXXVI
for bad in 0 4000 IIII VX pawl; do
	expect "not a numeral or a number from 1 to 3999: $bad" sh roman.sh "$bad"
done
