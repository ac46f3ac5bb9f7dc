# The agent of every script: it logs the launch, keeps the prompt, and then does what the script's `agent` line says.
task=$PAWL_TASK n=$PAWL_ITERATION
[ "$PAWL_ROLE" = implement ] || task=$PAWL_ROLE
cat > "$OUT/prompt-$task-$n"
echo "$task" >> "$OUT/launches"

edit() { echo "$task $n" > "$task.txt"; }
report() { printf '{"status":"%s","note":"%s"%s}\n' "$1" "$2" "${3:+,$3}"; }
# hold waits for `sh 'touch $OUT/go'`, and tells `until 'test -e $OUT/holding'` that it does.
hold() {
	touch "$OUT/holding"
	while [ -d "$OUT" ] && [ ! -e "$OUT/go" ]; do sleep 0.05; done
}

if [ "$PAWL_ROLE" = review ]; then
	if [ -e "$OUT/review.sh" ]; then . "$OUT/review.sh"; else report done 'Nothing found' '"findings":[]'; fi
	exit
fi
. "$OUT/act.sh"
