# Runs every *_test.sh beside it.
ran=0 failed=0

# expect WANT COMMAND... compares what a command prints with what it should.
expect() {
	want=$1
	shift
	got=$("$@" 2>&1)
	ran=$((ran + 1))
	if [ "$got" != "$want" ]; then
		failed=$((failed + 1))
		echo "FAIL: $*: got '$got', want '$want'"
	fi
}

for file in ./*_test.sh; do
	[ -f "$file" ] && . "$file"
done
echo "$ran tests, $failed failed"
[ "$ran" -gt 0 ] && [ "$failed" -eq 0 ]
