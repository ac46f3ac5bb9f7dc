# The scripted agent of `pawl demo`. It is no model: it copies prepared files into the worktree. Its first try at
# T2 has a bug, which it fixes only once its prompt shows the failed test. It uses nothing but sh.
drafts=${0%/*}

report() { printf '{"status":"done","note":"%s","cost_usd":0}\n' "$1"; }

write() {
	for draft in "$drafts/$1"/*; do
		echo "scripted agent: writing ${draft##*/}"
		while IFS= read -r line; do printf '%s\n' "$line"; done <"$draft" >"${draft##*/}"
	done
	sleep 1 2>/dev/null # long enough for a person to follow
}

saw_failure=false
while IFS= read -r line || [ -n "$line" ]; do
	case $line in *"FAIL: decode"*) saw_failure=true ;; esac
done

case $PAWL_ROLE/$PAWL_TASK/$saw_failure in
implement/T1/*) write T1; report "Added encode, which takes the largest symbol that fits, and its tests." ;;
implement/T2/false) write T2; report "Added decode, which adds up the symbols, and its tests." ;;
implement/T2/true) write T2-fixed; report "The tests showed IV read as 6. A symbol before a larger one now counts against it." ;;
implement/T3/*) write T3; report "Added roman.sh, which refuses what does not survive a round trip, and its tests." ;;
implement/*) echo '{"status":"blocked","note":"The scripted agent knows only the three tasks of the demo."}' ;;
*) report "This is the scripted agent of the demo, which has nothing to say. A real agent would answer here." ;;
esac
