#compdef kernspan
# `kernspan --complete` prints the candidates. Its first line says whether they are words, files or commands.

local -a lines
lines=("${(@f)$(${~words[1]} --complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
case $lines[1] in
words)
    lines=("${(@)${(@)lines[2,-1]//:/\\:}/$'\t'/:}")
    _describe -t values kernspan lines
    ;;
commands) _command_names -e || _files ;;
files)
    compset -P '--*='
    if [[ $lines[2] == folders ]]; then _files -/; else _files; fi
    ;;
esac
