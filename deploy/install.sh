#!/bin/sh
# Installs gnssd from the folder that this script is in: an unpacked tarball, or what `make` built.
# It honours PREFIX, DESTDIR and SYSCONFDIR, never overwrites a configuration, and starts nothing.
set -eu
umask 022

from=$(dirname "$0")
: "${PREFIX:=/usr/local}" "${DESTDIR:=}"
case $PREFIX in
/usr | /usr/local) : "${SYSCONFDIR:=/etc}" ;;
*) : "${SYSCONFDIR:=$PREFIX/etc}" ;;
esac

# put MODE PATH copies standard input to PATH under the prefix, as a new file, so that a running gnssd is unharmed.
put() { install -D -m "$1" /dev/stdin "$DESTDIR$PREFIX/$2"; }

put 755 bin/gnssd <"$from/gnssd"
for unit in gnssd.service gnssd@.service; do
	sed "s|=/usr/bin/|=$PREFIX/bin/|; s|:/usr/share/|:$PREFIX/share/|; s| /etc/gnssd/| $SYSCONFDIR/gnssd/|" "$from/systemd/$unit" |
		put 644 "lib/systemd/system/$unit"
done
for unit in chrony.service chronyd.service; do # Debian's name, and that of most others
	put 644 "lib/systemd/system/$unit.d/gnssd.conf" <"$from/systemd/chrony.conf"
done
put 644 lib/sysusers.d/gnssd.conf <"$from/systemd/sysusers.conf"
put 644 lib/udev/rules.d/77-gnssd.rules <"$from/udev/77-gnssd.rules"
gzip -9n <"$from/gnssd.1" | put 644 share/man/man1/gnssd.1.gz
put 644 share/bash-completion/completions/gnssd <"$from/completions/bash"
put 644 share/fish/vendor_completions.d/gnssd.fish <"$from/completions/fish"
case $PREFIX in
/usr) put 644 share/zsh/vendor-completions/_gnssd <"$from/completions/zsh" ;;
*) put 644 share/zsh/site-functions/_gnssd <"$from/completions/zsh" ;;
esac
(cd "$from" && find README.md NOTICES gnssd.yaml configs docs deploy -type f) | while read -r file; do
	put 644 "share/doc/gnssd/$file" <"$from/$file"
done

config=$DESTDIR$SYSCONFDIR/gnssd/gnssd.yaml
mkdir -p "$DESTDIR$SYSCONFDIR/gnssd/zones"
if [ -e "$config" ] || [ -L "$config" ]; then
	echo "Kept $config; the new example is $PREFIX/share/doc/gnssd/gnssd.yaml."
else
	install -m 644 "$from/gnssd.yaml" "$config"
fi

[ -n "$DESTDIR" ] || cat <<EOF
Installed $PREFIX/bin/gnssd. To run it as a service, as root:
  systemd-sysusers
  udevadm control --reload && udevadm trigger --sysname-match='ttyACM*' --sysname-match='gnss*'
  systemctl daemon-reload && systemctl enable gnssd && systemctl restart gnssd
EOF
