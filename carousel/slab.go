package carousel

import (
	"bytes"
	"os"
)

const (
	slabSize = 16 << 20
	// A smaller file costs few page faults, and should not keep a slab alive.
	minSlabFile = 256 << 10
)

// slab reads large files into shared memory that can have huge pages. Otherwise a
// fault for every 4 KiB costs more than the reading does.
type slab struct {
	free  []byte
	given int // bytes, so that a small tree takes no slab
}

func (s *slab) readFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	// The buffer grows by itself if the file has grown.
	data := bytes.NewBuffer(s.take(int(min(info.Size(), MaxFileSize)) + bytes.MinRead))
	_, err = data.ReadFrom(file)
	return data.Bytes(), err
}

// take returns an empty slice with the given capacity.
func (s *slab) take(size int) []byte {
	s.given += size
	switch {
	case size < minSlabFile || s.given < slabSize/4:
		return make([]byte, 0, size)
	case size > slabSize/4:
		return withHugePages(make([]byte, size))[:0]
	case size > len(s.free):
		s.free = withHugePages(make([]byte, slabSize))
	}
	taken := s.free[:0:size]
	s.free = s.free[size:]
	return taken
}
