#!/bin/bash
# Answers every request with $WORD. Given a peer, it also tries each way to it,
# and prints the first that fails, or "ok".
dir=$(mktemp -d)
cat > "$dir/answer" << 'END'
while read -r line && [ "${#line}" -gt 1 ]; do :; done
printf 'HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s' "${#WORD}" "$WORD"
END
socat "TCP-LISTEN:$PORT,fork,reuseaddr" EXEC:"bash $dir/answer" &

reaches() {
  said=$(curl --silent --show-error --noproxy '*' --max-time 3 "http://$2:$PORT/" 2>&1) && [ "$said" = "$WORD" ] && return
  echo "$1: ${said%%$'\n'*}"
  return 1
}
if [ -n "$PEER" ]; then
  until reaches pod "$PEER" && reaches service "$SERVICE_IP" && reaches name "$SERVICE"; do sleep 1; done
  echo ok
fi
wait
