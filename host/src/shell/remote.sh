# Runs one command in a container or on another machine, and ends all of it when told to.
# It needs only a POSIX shell, grep and Linux's /proc. Arguments: the job's id, a folder, the command.
#
# Its input is its lifeline. A line "write TEXT" is input for the command, as a format for printf,
# and "close" ends that input. When the lifeline closes, for whatever reason, the command is killed.
# shellcheck shell=sh disable=SC2059

job=$1

pause() { sleep 0.05 2>/dev/null || sleep 1; }

# Sets $members to the processes that have the job's id, those already in $members, and all that
# descend from either. Fails if there are none.
gather() {
    for pid in $members; do grep -qs '^State:.[^Z]' "/proc/$pid/status" && set -- "$@" "/proc/$pid/"; done
    found="$* $(grep -ls "ARG_JOB=$job" /proc/[0-9]*/environ)"
    members=
    while :; do
        parents=
        for path in $found; do
            pid=${path#/proc/}
            pid=${pid%%/*}
            case " $members " in *" $pid "*) ;; *) members="$members $pid" parents="$parents|$pid" ;; esac
        done
        [ -n "$parents" ] || break
        found=$(grep -lsE "^PPid:.(${parents#|})\$" /proc/[0-9]*/status)
    done
    [ -n "$members" ]
}

follow_lifeline() {
    writer=none
    while read -r order text; do
        if [ "$order" = close ]; then
            exec >/dev/null
        else
            # In the background, in turn, so that a command which reads nothing holds up no order.
            (while [ -e "/proc/$writer/fd/1" ]; do pause; done; printf "$text") &
            writer=$!
        fi
    done
    members='' signal=TERM tries=0
    while [ $tries -lt 60 ]; do
        # shellcheck disable=SC2086,SC2119
        if gather; then
            [ -z "$signal" ] || kill -s $signal $members
            signal=
        # With the other half of the pipeline still there, the command may be about to start.
        elif [ "$(grep -ls "^PPid:.$$\$" /proc/[0-9]*/status | grep -c .)" -lt 2 ]; then
            break
        fi
        tries=$((tries + 1))
        [ $tries -lt 15 ] || signal=KILL
        pause
    done
}

# Each stream says that it is complete, since what the command left behind may hold it open. After
# the status comes 1 if it left anything, or 2 if its folder does not exist.
mark() {
    printf '\036%s%03d%d' "$job" "$1" "$2"
    printf '\036%s%03d%d' "$job" "$1" "$2" >&3
}

follow_lifeline 2>/dev/null | {
    # What these shells say of a child that was killed is not the command's output.
    exec 3>&2 2>/dev/null
    cd -- "$2" || { mark 0 2 && exit; }
    shell=${SHELL:-}
    case ${shell##*/} in bash | zsh | dash | ksh) ;; *) shell=$(command -v bash || echo sh) ;; esac
    # In a session of its own, the command's `kill 0` does not reach this script. The shell in
    # between keeps the job's id in its environment, even if the command clears its own.
    # shellcheck disable=SC2016
    ARG_JOB=$job $(command -v setsid) sh -c '("$0" -c -- "$1" 2>&3 3>&-); exit' "$shell" "$3"
    status=$?
    members=''
    # shellcheck disable=SC2119
    if gather; then mark $status 1; else mark $status 0; fi
}
