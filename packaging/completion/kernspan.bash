# shellcheck shell=bash
# The command itself knows what may come next. Its first line says which kind of word that is.

_kernspan() {
    local word words=() lines current=${COMP_WORDS[COMP_CWORD]}
    # Bash splits --flag=value at the sign.
    [[ $current != = ]] || current=
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $word == = ]] || words+=("$word")
    done
    mapfile -t lines < <("${1/#\~/$HOME}" --complete "${words[@]}" "$current" 2>/dev/null)
    COMPREPLY=()
    case ${lines[0]-} in
    words) for word in "${lines[@]:1}"; do COMPREPLY+=("${word%%$'\t'*}"); done ;;
    commands) [[ $current == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "$current") ;;&
    commands | files) compopt -o default 2>/dev/null ;;
    esac
    return 0
}

complete -F _kernspan kernspan
