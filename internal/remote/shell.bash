# shellcheck shell=bash
# The root shell. It must work with bash 4.2, coreutils 8.22 and util-linux 2.23.
#
# Arguments: IDLE_SECONDS LOCK_FILE SFTP_SERVER...
# Greeting:  the path of the first SFTP_SERVER that exists, or an empty line.
# Request:   "VERB ID SECONDS STDIN_LENGTH WORD_LENGTH...\n", each word and a NUL, then standard input.
# Reply:     "ID STATUS\n", then "LENGTH\n" and the bytes, for standard output and standard error.
#
# Each command runs in a background job, which reports "ID STATUS" on descriptor 3. Writes that
# short are atomic, and one process turns them into replies, so replies never interleave.
# Descriptor 9 is the lock, and descriptor 8 the lock that transactions keep after this shell is gone.

idle=$1 lock_file=$2
shift 2
umask 022
cd / || exit
unset OLDPWD

die() {
	echo "$*" >&2
	exit 1
}

send_file() {
	local text='' size
	# Short text needs no process. read succeeds only if it meets a NUL or the limit.
	if [[ ! -s $1 ]] || ! IFS= read -r -d '' -n 2048 text <"$1"; then
		printf '%d\n%s' "${#text}" "$text"
		return
	fi
	size=$(stat -c %s "$1") || return
	echo "$size"
	# Exactly that many bytes, even if a daemon that inherited the file is changing it.
	cat "$1" /dev/zero 2>/dev/null | head -c "$size"
}

send_replies() {
	local id status
	while read -r id status; do
		if [[ $id == 0 ]]; then
			printf '0 0\n0\n0\n'
			continue
		fi
		if [[ ! -e $dir/$id.out ]]; then
			echo "cannot write command output to $dir" >&2
			return 1
		fi
		echo "$id $status"
		send_file "$dir/$id.out" && send_file "$dir/$id.err" || return
		rm -f "$dir/$id".{in,out,err}
	done
}

start_command() {
	local input=/dev/null
	if ((stdin_length > 0)); then
		input=$dir/$id.in
		# A peer that vanishes halfway must not leave the lock held. A slow one gets 10 kB/s.
		timeout $((idle + stdin_length / 10000)) head -c "$stdin_length" >"$input" &&
			[[ $(stat -c %s "$input") == "$stdin_length" ]] ||
			die "cannot keep a command's input in $dir"
	fi
	(
		[[ $seconds == 0 ]] || exec 8>&-
		# Opened to append, which SELinux allows to confined programs that may not write.
		setsid timeout -k 5 "$seconds" bash --noprofile --norc -c "${words[0]}" shiftctl "${words[@]:1}" \
			>>"$dir/$id.out" 2>>"$dir/$id.err" <"$input" 3>&- 8>&-
		echo "$id $?" >&3
	) </dev/null >/dev/null 2>&1 9>&- &
}

# The statuses are named in lock.go.
take_lock() {
	if [[ ! $locked ]]; then
		exec 9>>"$lock_file" || return 3
		if ! flock -n 9; then
			exec 9>&-
			cat "$lock_file"
			return 1
		fi
		locked=yes
		exec 8>>"$lock_file.transaction" || return 3
	fi
	printf %s "${words[0]}" >"$lock_file"
	flock -n 8 || return 2
}

read_words() {
	local length word
	words=()
	for length in $word_lengths; do
		# Not read -N, which in bash 4.2 stops at the byte 0xff.
		IFS= read -r -t "$idle" -d '' word && [[ ${#word} == "$length" ]] || return
		words+=("$word")
	done
}

clean_up() {
	trap '' HUP INT TERM PIPE
	kill "$replier" 2>/dev/null
	# The file stays: unlinking it would let two runs lock two different files.
	[[ ! $locked ]] || : >"$lock_file"
	exec 8>&- 9>&-
	# A job that is just starting can add a file during the first attempt.
	rm -rf "$dir" 2>/dev/null || rm -rf "$dir"
}

for tool in setsid timeout flock head stat mktemp; do
	hash "$tool" 2>/dev/null || die "$tool is not installed"
done
for base in /dev/shm /run /tmp; do
	dir=$(mktemp -d "$base/shiftctl.XXXXXXXX" 2>/dev/null) && break
done
[[ $dir ]] || die "cannot make a directory in /dev/shm, /run or /tmp"

# Should replying fail, this shell ends too, and the peer sees the end of the output.
exec 3> >(send_replies || kill $$)
replier=$! locked=''
trap clean_up EXIT
trap 'exit 1' HUP INT TERM PIPE

sftp_server=''
for candidate; do
	[[ $sftp_server || ! -x $candidate ]] || sftp_server=$candidate
done
echo "$sftp_server"

while read -r -t "$idle" verb id seconds stdin_length word_lengths && read_words; do
	case $verb in
	ping) echo 0 0 >&3 ;;
	run) start_command ;;
	lock)
		take_lock >"$dir/$id.out" 2>"$dir/$id.err"
		echo "$id $?" >&3
		;;
	*) die "a request is malformed" ;;
	esac
done
