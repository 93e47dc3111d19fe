# shellcheck shell=bash
# Splits text into the array `words` by the shell's quoting rules, and expands nothing. Fails on an open quote.
split_words() {
  local text=${1//$'\r\n'/$'\n'} word='' in_word='' quote='' char next at
  words=()
  for ((at = 0; at < ${#text}; at++)); do
    char=${text:at:1} next=${text:at+1:1}
    if [[ $char == "$quote" ]]; then
      quote=''
    elif [[ $char == \\ && $quote != \' && $next == $'\n' ]]; then
      at=$((at + 1))
    elif [[ $char == \\ && (-z $quote && -n $next || $quote == \" && $next == [\"\\\$\`]) ]]; then
      word+=$next in_word=yes at=$((at + 1))
    elif [[ -n $quote ]]; then
      word+=$char
    elif [[ $char == [\'\"] ]]; then
      quote=$char in_word=yes
    elif [[ $char == [$' \t\n'] ]]; then
      [[ -z $in_word ]] || words+=("$word")
      word='' in_word=''
    elif [[ $char == '#' && -z $in_word ]]; then
      while ((at < ${#text})) && [[ ${text:at:1} != $'\n' ]]; do at=$((at + 1)); done
    else
      word+=$char in_word=yes
    fi
  done
  [[ -z $in_word ]] || words+=("$word")
  [[ -z $quote ]]
}
