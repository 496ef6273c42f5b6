package inventory

import (
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readText is the one way in for the files that people edit.
func readText(path string) (string, error) {
	data, err := readBounded(path)
	if err != nil {
		return "", unreadable(path, err)
	}
	if len(data) > maxFileSize {
		return "", errorAt(Position{File: path}, "the file is larger than %d MiB; split it", maxFileSize>>20)
	}
	return DecodeText(path, data)
}

// readBounded stops one byte past the limit.
func readBounded(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxFileSize+1))
}

// FollowByteOrderMark gives UTF-8 for data that begins with a byte order mark, and any other data as it is.
func FollowByteOrderMark(data []byte) []byte {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // What cannot be decoded becomes U+FFFD.
	return decoded
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// DecodeText gives a file's content with LF line ends and no byte order mark. The path is for the [*Error].
func DecodeText(path string, data []byte) (string, error) {
	text := lineEnds.Replace(string(FollowByteOrderMark(data)))
	if before, _, found := strings.Cut(text, "\x00"); found {
		return "", errorAt(Position{path, 1 + strings.Count(before, "\n")},
			"the file holds a NUL byte, so it is not text; save it as UTF-8, or if it is a program, run chmod +x on it")
	}
	if strings.HasSuffix(text, "\ufffd") {
		return "", errorAt(Position{File: path}, "the file ends in half a character; save it again as UTF-8")
	}
	return text, nil
}

// errNotUTF8 is left to each format, because INI allows any bytes in a comment.
func errNotUTF8(at Position) error {
	return errorAt(at, "the line is not valid UTF-8; save the file as UTF-8")
}
