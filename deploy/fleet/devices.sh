#!/bin/sh
# Five elevators send a reading each second to the broker that the arguments name, and send each one
# twice. The third has a door that keeps failing.
set -u

while :; do
  n=$(date +%s)
  for lift in 1 2 3 4 5; do
    kind=heartbeat
    data="\"floor\": $(((n + lift) % 10))"
    if [ $lift = 3 ] && [ $((n % 2)) = 0 ]; then
      kind=fault
      data='"code": "door"'
    fi
    mosquitto_pub "$@" -q 1 --repeat 2 -t "lifts/$lift/events/$kind" -m "{\"n\": $n, $data}"
  done
  sleep 1
done
