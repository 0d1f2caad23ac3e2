"""The command among pipes, permissions and temporary folders that others have set up."""

import fcntl
import gzip
import os
import struct
import subprocess
import termios
import time
import zlib

import pytest

ROWS = "x,y\n" + "".join(f"{x},{2 * x + 1.5}\n" for x in range(40))
NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")


def unread_bytes(pipe):
    return struct.unpack("i", fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))[0]


def run_on_pieces(cli, pieces, *arguments, blocking=True):
    """Give the command each piece in a read of its own, and return what it prints."""
    reading, writing = os.pipe()
    os.set_blocking(reading, blocking)
    process = cli.start(*arguments, stdin=reading, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    for piece in pieces:
        os.write(writing, piece)
        while unread_bytes(reading) > 0 and process.poll() is None:
            time.sleep(0.0002)
    os.close(writing)
    out, errors = process.communicate()
    os.close(reading)
    assert process.returncode == 0, errors
    return out.decode()


def gzip_member(text, flags):
    """RFC 1952, with the optional fields of the header that `flags` names."""
    header = bytes([0x1F, 0x8B, 8, flags, 0, 0, 0, 0, 0, 3])
    header += b"\x04\x00ab\x00\x00" if flags & 4 else b""
    header += b"rows.csv\0" if flags & 8 else b""
    header += b"a comment\0" if flags & 16 else b""
    header += struct.pack("<H", zlib.crc32(header) & 0xFFFF) if flags & 2 else b""
    return header + gzip.compress(text.encode())[10:]


@pytest.fixture
def model(cli):
    cli.run("ridge", cli.write("rows.csv", ROWS), "-o", "model")
    return cli.folder / "model"


@pytest.mark.parametrize("size", [1, 2, 3, 7, 11])
def test_gzip_headers_may_arrive_in_pieces(cli, model, size):
    lines = ROWS.splitlines(keepends=True)
    packed = b"".join(gzip_member(lines[i], 30 - 2 * i) for i in range(16))
    pieces = [packed[at : at + size] for at in range(0, len(packed), size)]
    expected = cli.run("predict", model, "-", input="".join(lines[:16])).stdout
    assert len(expected.splitlines()) == 15
    assert run_on_pieces(cli, pieces, "predict", model, "-") == expected


def test_a_damaged_gzip_header_is_refused(cli):
    packed = gzip_member(ROWS, 2 | 8).replace(b"rows.csv", b"cows.csv")
    (cli.folder / "rows.gz").write_bytes(packed)
    assert "rows.gz: the gzip data is damaged" in cli.error("ridge", "rows.gz")


@pytest.mark.parametrize("command", [("predict", "model", "-"), ("stream", "model", "-o", "new")])
def test_non_blocking_input_is_waited_for(cli, model, command):
    pieces = [line.encode() for line in ROWS.splitlines(keepends=True)]
    assert len(run_on_pieces(cli, pieces, *command, blocking=False).splitlines()) == 40


@pytest.mark.parametrize(
    ("stream", "command"),
    [
        ("stdout", ("predict", "model", "rows.csv")),
        ("stdout", ("svm-scale", "rows.txt")),
        ("stderr", ("predict", "model", "absent.csv")),
        ("stderr", ("svm-train", "absent.txt")),
    ],
)
def test_a_full_non_blocking_pipe_is_waited_for(cli, model, stream, command):
    cli.write("rows.txt", "1 1:2\n-1 1:4\n")
    code = 0 if stream == "stdout" else 1
    expected = getattr(cli.run(*command, code=code), stream).encode()
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    filler = os.write(writing, bytes(1 << 20))
    process = cli.start(*command, **{stream: writing})
    os.close(writing)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.1)
    with open(reading, "rb") as pipe:
        assert pipe.read()[filler:] == expected != b""
    assert process.wait() == code


def test_a_pipe_is_copied_into_tmpdir(cli):
    temporary = cli.folder / "temporary"
    environment = os.environ | {"TMPDIR": str(temporary)}
    stream = ("stream", "model", "--start-lines", 5)
    error = cli.error(*stream, input=ROWS, env=environment)
    assert f"cannot keep a copy of standard input in {temporary}" in error
    temporary.mkdir()
    assert len(cli.lines(*stream, input=ROWS, env=environment)) == 40
    assert not list(temporary.iterdir())


def test_the_fpga_flow_works_in_tmpdir(cli, pets):
    environment = os.environ | {"TMPDIR": "absent"}
    error = cli.error("fpga", "synth", pets, env=environment)
    assert "cannot make a temporary folder in absent" in error


def access_of(path):
    """The owner, the group, the permissions and the ACL."""
    return subprocess.check_output(["getfacl", "-pn", path], text=True).splitlines()[1:-1]


def set_acl(*arguments):
    if subprocess.run(["setfacl", *arguments]).returncode != 0:
        pytest.skip("this file system has no ACLs")


@as_root
def test_a_save_keeps_the_owner_and_the_group(cli, model):
    os.chown(model, 1234, 5678)
    model.chmod(0o640)
    before = model.stat()
    cli.run("ridge", "rows.csv", "-o", model)
    after = model.stat()
    assert after.st_ino != before.st_ino
    assert (after.st_uid, after.st_gid, after.st_mode) == (1234, 5678, before.st_mode)


def test_a_save_keeps_the_acl_and_attributes(cli, model):
    model.chmod(0o600)
    # The mask, which stands in the group's permission bits, now allows more than the group has.
    set_acl("-m", "u:1234:rw", model)
    os.setxattr(model, "user.project", b"pumps")
    before = access_of(model)
    cli.run("ridge", "rows.csv", "-o", model)
    assert access_of(model) == before
    assert os.getxattr(model, "user.project") == b"pumps"


def test_a_save_adds_no_acl_from_the_folder(cli, model):
    model.chmod(0o640)
    set_acl("-d", "-m", "u:1234:rw", cli.folder)
    before = access_of(model)
    cli.run("ridge", "rows.csv", "-o", model)
    assert access_of(model) == before


@as_root
@pytest.mark.parametrize(("groups", "group", "mode"), [([5678], 5678, 0o664), ([], NOBODY, 0o644)])
def test_another_group_never_gets_the_old_groups_rights(cli, model, groups, group, mode):
    # Through a descriptor and relative paths, since the folders above are closed to this user.
    cli.folder.chmod(0o777)
    os.chown(model, NOBODY, 5678)
    model.chmod(0o664)
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": groups}
    with open(cli.command, "rb") as program:
        native = {"executable": f"/proc/self/fd/{program.fileno()}", "pass_fds": [program.fileno()]}
        cli.run("ridge", "rows.csv", "-o", "model", **native, **user)
    assert (model.stat().st_gid, model.stat().st_mode & 0o777) == (group, mode)


FAILING_CLOSE = r"""
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
/* As a network file system does when it has lost a write. */
int close(int file) {
  struct stat status;
  const int written = fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
                      (fcntl(file, F_GETFL) & O_ACCMODE) == O_WRONLY;
  const int result = syscall(SYS_close, file);
  return written ? (errno = EDQUOT, -1) : result;
}
"""


@pytest.mark.parametrize("command", [("ridge",), ("predict", "model")])
def test_an_error_from_close_keeps_the_old_file(cli, model, command):
    library = cli.folder / "close.so"
    source = cli.write("close.c", FAILING_CLOSE)
    subprocess.run(["gcc", "-shared", "-fPIC", source, "-o", library], check=True)
    old = cli.write("old", "precious")
    environment = os.environ | {"LD_PRELOAD": str(library)}
    assert "quota" in cli.error(*command, "rows.csv", "-o", old, env=environment)
    assert old.read_text() == "precious"
    assert not list(cli.folder.glob(".fitlet-*"))
