# decode NUMERAL prints the number that a numeral stands for.
decode() {
	rest=$1 total=0 previous=0
	while [ -n "$rest" ]; do
		case $rest in
		I*) value=1 ;; V*) value=5 ;; X*) value=10 ;; L*) value=50 ;;
		C*) value=100 ;; D*) value=500 ;; M*) value=1000 ;; *) return 1 ;;
		esac
		total=$((total + value))
		# As in IV: the I was added, and should have been taken away.
		[ "$previous" -lt "$value" ] && total=$((total - 2 * previous))
		previous=$value rest=${rest#?}
	done
	echo "$total"
}
