# Usage: sh roman.sh 1994, or sh roman.sh MCMXCIV
case $0 in */*) cd "${0%/*}" || exit ;; esac
. ./encode.sh
. ./decode.sh

case $1 in
[1-9] | [1-9][0-9] | [1-9][0-9][0-9] | [1-3][0-9][0-9][0-9])
	encode "$1"
	exit
	;;
esac
if [ -n "$1" ] && number=$(decode "$1") && [ "$number" -le 3999 ] && [ "$(encode "$number")" = "$1" ]; then
	echo "$number"
else
	echo "not a numeral or a number from 1 to 3999: $1" >&2
	exit 2
fi
