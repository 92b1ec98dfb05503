# `kernspan --complete` prints the candidates. Its first line says whether they are words, files or commands.

function __kernspan_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l lines ($words[1] --complete $words[2..] "$current" 2>/dev/null)
    switch "$lines[1]"
        case words
            string join \n -- $lines[2..]
        case commands
            complete -C "$current"
        case files
            if test "$lines[2]" = folders
                complete -C "__kernspan_has_no_completion $current" | string match -r '.*/$'
            else
                complete -C "__kernspan_has_no_completion $current"
            end
    end
end

complete -c kernspan -f -a '(__kernspan_complete)'
