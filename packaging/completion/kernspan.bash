# shellcheck shell=bash
# `kernspan --complete` prints the candidates. Its first line says whether they are words, files or commands.

_kernspan() {
    local word words=() lines current=${COMP_WORDS[COMP_CWORD]}
    # Bash splits --flag=value into three words at the equals sign.
    [[ $current != = ]] || current=
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $word == = ]] || words+=("$word")
    done
    mapfile -t lines < <("${1/#\~/$HOME}" --complete "${words[@]}" "$current" 2>/dev/null)
    COMPREPLY=()
    case ${lines[0]-} in
    words) for word in "${lines[@]:1}"; do COMPREPLY+=("${word%%$'\t'*}"); done ;;
    commands) [[ $current == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "$current") ;;&
    commands | files) compopt -o "$([[ ${lines[1]-} == folders ]] && echo dirnames || echo default)" 2>/dev/null ;;
    esac
    return 0
}

complete -F _kernspan kernspan
