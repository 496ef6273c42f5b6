# Approves a request that a node has made with its own credential, for the names and addresses in its ConfigMap.
# A kubelet also asks for its host's address in the pod network. With openshift-sdn that is the first of its subnet.
# Another plugin may pick any in POD_NETWORK, which is ADDRESS/MASK, both as numbers.
set -uo pipefail
trap 'exit 0' TERM
POD_NETWORK=${POD_NETWORK-}

hex() { od -An -v -tx1 | tr -d ' \n'; }
encode() { printf '%s%02x%s' "$1" $((${#2} / 2)) "$2"; }
attribute() { encode 31 "$(encode 30 "$1$(encode 13 "$(printf %s "$2" | hex)")")"; }

# The request is read in hexadecimal DER, as the signer reads it. In openssl's text one name can hide another.
# take moves the first element of $der into $tag and $content.
take() {
  [[ ${#der} -ge 4 ]] || return
  local length=$((16#${der:2:2})) start=4
  if ((length > 127)); then
    start=$((4 + (length - 128) * 2))
    length=$((16#${der:4:start-4}))
  fi
  tag=${der:0:2} content=${der:start:length*2} der=${der:start+length*2}
}
enter() { take && der=$content; }
enter_only() { take && [[ -z $der ]] && der=$content; }

may_have() {
  local name
  case $tag:${#content} in
    82:0) ;; # The kubelet lists its host name override even when that is empty.
    82:*)
      for name in $names; do [[ $content != "$(printf %s "$name" | hex)" ]] || return 0; done
      return 1
      ;;
    87:8)
      [[ -z $POD_NETWORK ]] || (((16#$content & ${POD_NETWORK#*/}) != ${POD_NETWORK%/*})) || return 0
      [[ " $addresses " == *" $((16#${content:0:2})).$((16#${content:2:2})).$((16#${content:4:2})).$((16#${content:6:2})) "* ]]
      ;;
    87:32) [[ " ${addresses//:/} " == *" $content "* ]] ;;
    *) return 1 ;;
  esac
}

asks_for_its_own() {
  local node=$1 request=$2 usages=$3 pem record subnet names addresses der tag content
  local one_block=$'^-----BEGIN CERTIFICATE REQUEST-----\n([A-Za-z0-9+/=\n]+)-----END CERTIFICATE REQUEST-----$'
  pem=$(base64 -d <<< "$request" | tr '\0' '?') && [[ $pem =~ $one_block ]] || return
  der=$(base64 -d <<< "${BASH_REMATCH[1]}" | hex) || return
  record=$(oc get configmap -n openshift-node "kubelet-$node" -o 'go-template={{.data.names}},{{.data.addresses}}') || return
  names=${record%,*} addresses=${record#*,}
  if [[ -z $POD_NETWORK ]] && subnet=$(oc get hostsubnets.network.openshift.io "$node" -o 'go-template={{.subnet}}') &&
    [[ $subnet =~ ^([0-9.]+\.)([0-9]+)/ ]]; then
    addresses+=" ${BASH_REMATCH[1]}$((BASH_REMATCH[2] + 1))"
  fi

  # The version, the subject, the key, the attributes.
  enter && enter && take && take || return
  [[ $content == "$(attribute 060355040a system:nodes)$(attribute 0603550403 "system:node:$node")" ]] || return
  take && enter_only || return
  case $usages in
    digital+signature,key+encipherment,client+auth,) [[ -z $der ]] ;;
    digital+signature,key+encipherment,server+auth,)
      # One attribute, with one extension: the alternative names.
      enter_only && take && [[ $content == 2a864886f70d01090e ]] || return
      enter_only && enter_only && enter_only && take && [[ $content == 551d11 ]] || return
      enter_only && enter_only || return
      while [[ -n $der ]]; do take && may_have || return; done
      ;;
    *) return 1 ;;
  esac
}

# Whoever asks chooses a request's name and usages, which may hold blanks and line ends.
pending='{{range .items}}{{if not .status.conditions}}{{urlquery .metadata.name}} {{urlquery .spec.username}} {{.spec.request}} '
pending+='{{range .spec.usages}}{{urlquery .}},{{end}}{{"\n"}}{{end}}{{end}}'

approve_pending() {
  local name user request usages plain='^[a-z0-9][-a-zA-Z0-9_.]*$'
  while read -r name user request usages; do
    [[ $name =~ $plain && $user == system%3Anode%3A* && ${user#system%3Anode%3A} =~ $plain ]] || continue
    if asks_for_its_own "${user#system%3Anode%3A}" "$request" "$usages" < /dev/null; then
      oc adm certificate approve "$name" < /dev/null
    else
      echo "$name of ${user//%3A/:} is left pending"
    fi
  done
}

while true; do
  # With a template, oc's --watch ends at the first event.
  timeout 60 oc get certificatesigningrequests -o "go-template=$pending" | approve_pending
  sleep 15 &
  wait $!
done
