# Bash completion for pcollect. Flags come from --help and events from `pcollect list`.
# shellcheck shell=bash

# Completes the last item of a comma-separated word from the lines on standard input.
_pcollect_items() {
    local word=$1 item
    local last=${word##*[,\{]}
    local before=${word%"$last"}
    # Bash replaces only what follows the word's last ":" or "=".
    local kept=${word%"${word##*[:=]}"}
    [[ $COMP_WORDBREAKS == *:* ]] || kept=
    while IFS= read -r item; do
        if [[ $item == "$last"* ]]; then
            item=$before$item
            COMPREPLY+=("${item#"$kept"}")
        fi
    done
}

_pcollect_events() {
    local last=${2##*[,\{]}
    _pcollect_items "$2" < <("$1" list --names -- "$last*" 2>/dev/null)
}

_pcollect_words() {
    _pcollect_items "$1" < <(printf '%s\n' "${@:2}")
}

_pcollect_flags() {
    local line
    "$@" --help 2>/dev/null | while IFS= read -r line; do
        [[ $line =~ ^\ +(-.,\ )?(--[a-z-]+) ]] && echo "${BASH_REMATCH[2]}"
    done
}

_pcollect() {
    local line=${COMP_LINE:0:COMP_POINT} words
    read -ra words <<<"$line"
    [[ $line == *[[:space:]] ]] && words+=("")
    local program=${words[0]/#\~/$HOME} word=${words[-1]} previous=${words[-2]} subcommand=${words[1]}
    word=${word#[\'\"]}
    COMPREPLY=()

    if [[ $previous == -- ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$word")
        return
    elif [[ " ${words[*]:1:${#words[@]}-2} " == *" -- "* ]]; then
        return
    elif ((${#words[@]} == 2)); then
        _pcollect_words "$word" stat record top report diff check list snapshot -c --help --version
        return
    fi
    [[ $subcommand == -* ]] && subcommand=-cCONFIG

    case $previous in
    -e | --event) _pcollect_events "$program" "$word" ;;
    -M | --metrics) _pcollect_items "$word" < <("$program" list --names metrics 2>/dev/null) ;;
    --per) _pcollect_words "$word" cpu core die package node pmu thread process comm cgroup ;;
    --aggregate) _pcollect_words "$word" auto kernel user ;;
    --call-graph) _pcollect_words "$word" fp dwarf ;;
    --compress) _pcollect_words "$word" zstd none ;;
    --sort) _pcollect_words "$word" comm dso sym line cpu ;;
    --format)
        if [[ $subcommand == report ]]; then
            _pcollect_words "$word" jsonl folded html pprof perf
        elif [[ $subcommand == diff ]]; then
            _pcollect_words "$word" table jsonl html
        else
            _pcollect_words "$word" table csv jsonl perf pprof prometheus remote_write otlp
        fi
        ;;
    *)
        if [[ $word == -* ]]; then
            _pcollect_items "$word" < <(_pcollect_flags "$program" "$subcommand")
        elif [[ $subcommand == list && $previous != -* ]]; then
            _pcollect_events "$program" "$word"
        fi
        ;;
    esac
}

complete -o default -F _pcollect pcollect
