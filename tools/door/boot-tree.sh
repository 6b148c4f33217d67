#!/usr/bin/env bash
# Boot systemd in a throwaway overlay of a Debian tree. It shares only the network, and every mount ends with it.
# Usage: boot-tree.sh TREE SCRATCH CGROUP. What SCRATCH/upper holds is laid over the tree.
set -euo pipefail
tree=$1 scratch=$2 cgroup=$3

if [ $$ != 1 ]; then
  echo $$ >"$cgroup/cgroup.procs"
  exec unshare --mount --pid --uts --ipc --cgroup --fork --kill-child --propagation private "$0" "$@"
fi

mkdir -p "$scratch"/{upper/etc/systemd/system,work,root}
cat >"$scratch/upper/etc/systemd/system/bare.target" <<END
[Unit]
DefaultDependencies=no
Wants=systemd-journald.socket systemd-journald.service
END
# The usual start-up would set up hardware, which is this machine's.
printf '[Unit]\nDefaultDependencies=no\n' >"$scratch/upper/etc/systemd/system/sysinit.target"
mkdir -p "$scratch/upper/etc/systemd/system/sysinit.target.wants"
for unit in "$tree"/{etc,usr/lib}/systemd/system/sysinit.target.wants/*; do
  ln -sf /dev/null "$scratch/upper/etc/systemd/system/sysinit.target.wants/${unit##*/}"
done

mount -t overlay overlay -o "lowerdir=$tree,upperdir=$scratch/upper,workdir=$scratch/work" "$scratch/root"
cd "$scratch/root"
mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount -t tmpfs -o mode=755 tmpfs sys
mkdir -p sys/fs/cgroup sys/class sys/bus sys/devices
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -o remount,ro sys
mount -t tmpfs -o mode=755 tmpfs run
mount -t tmpfs -o mode=755 tmpfs dev
cp -a /dev/{null,zero,full,random,urandom,tty,fd,stdin,stdout,stderr} dev/
mkdir -m 1777 dev/shm dev/pts # PrivateDevices builds its own /dev from all of these.
mount -t devpts -o newinstance devpts dev/pts
ln -s pts/ptmx dev/ptmx
mkdir -p old-root
pivot_root . old-root
umount --lazy /old-root
mount --make-rshared / # Credentials are mounts.
exec env -i container=test /usr/bin/setpriv --bounding-set -sys_time,-sys_module,-sys_boot,-net_admin,-syslog,-audit_read,-audit_control \
  /usr/lib/systemd/systemd --unit=bare.target
