#!/bin/sh
# Writes the two rpm databases in this folder. Needs Debian's rpm, sqlite3 and db-util.
set -eu
out=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# "many" has a header that takes overflow pages; the others fill more than one leaf page.
for name in libdemo many removed extra1 extra2 extra3 extra4; do
	count=1
	[ $name = many ] && count=200
	cat >$name.spec <<SPEC
Name: $name
Version: 1.2
Release: 3.el9
Summary: test
License: Apache-2.0
BuildArch: noarch
%description
%install
mkdir -p %{buildroot}/usr/lib64 %{buildroot}/opt/$name
echo >%{buildroot}/usr/lib64/$name.so.1
for i in \$(seq $count); do echo >%{buildroot}/opt/$name/\$i; done
%files
/opt/$name/*
/usr/lib64/$name.so.1
SPEC
	rpmbuild --quiet --define "_topdir $work/top" --define "_buildhost example" -bb $name.spec
done
rpm --dbpath "$work/sqlite" --install --justdb --nodeps top/RPMS/noarch/*.rpm
rpm --dbpath "$work/sqlite" --erase --justdb --nodeps removed

# Today's rpm cannot write Berkeley DB, so the same headers are loaded with its own tool.
{
	printf 'VERSION=3\nformat=bytevalue\ntype=hash\ndb_pagesize=4096\nHEADER=END\n 00000000\n 07000000\n'
	sqlite3 sqlite/rpmdb.sqlite "SELECT printf(' %02x000000%s %s', hnum, char(10), lower(hex(blob))) FROM Packages"
	echo DATA=END
} | db_load Packages

for file in sqlite/rpmdb.sqlite Packages; do
	gzip -9n <$file >"$out/$(basename $file).gz"
done
