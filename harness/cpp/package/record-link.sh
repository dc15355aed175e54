# Stands in front of the linker, and writes its folder and command to the file $1 for the gate.
file=$1
shift
printf '%s\0' "$PWD" "$@" >"$file"
exec "$@"
