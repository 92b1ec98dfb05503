#compdef kernspan
# The command itself knows what may come next. Its first line says which kind of word that is.

local -a lines
lines=("${(@f)$(${~words[1]} --complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
case $lines[1] in
words)
    lines=("${(@)${(@)lines[2,-1]//:/\\:}/$'\t'/:}")
    _describe -t values kernspan lines
    ;;
commands) _command_names -e || _files ;;
files) compset -P '--*='; _files ;;
esac
