package dense

import (
	"bytes"
	"compress/zlib"
	"io"
	"math/rand/v2"
	"os"
	"testing"
)

func roundTrip(t *testing.T, data []byte) (size int) {
	t.Helper()
	stream := Compress(data)
	r, err := zlib.NewReader(bytes.NewReader(stream))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, data) {
		t.Fatalf("%d bytes came back as %d others: %v", len(data), len(got), err)
	}
	return len(stream)
}

// mixed has bytes of very unequal frequency, and repeats of every length from around the window's edge.
func mixed(random *rand.Rand, size int) (data []byte) {
	for skew := random.Float64() * 40; len(data) < size; {
		for range random.IntN(300) {
			data = append(data, byte(random.ExpFloat64()*skew))
		}
		distance := []int{1, 1 + random.IntN(window), window - 2 + random.IntN(4)}[random.IntN(3)]
		for n := random.IntN(300); n > 0 && distance <= len(data); n-- {
			data = append(data, data[len(data)-distance])
		}
	}
	return data[:size]
}

func TestRoundTrips(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, edge := range []int{2, maxMatch, blockSize, 3 * blockSize, segmentSize} {
		for size := edge - 2; size <= edge+4; size++ {
			roundTrip(t, mixed(random, size))
			roundTrip(t, make([]byte, size))
		}
	}
}

func TestCodesKeepToTheirLength(t *testing.T) {
	counts := []int{1, 1} // Fibonacci's numbers give the deepest tree
	for i := range 28 {
		counts = append(counts, counts[i]+counts[i+1])
	}
	const limit = 7
	used := 0
	for _, length := range newHuffman(counts, limit).lengths {
		if length < 1 || length > limit {
			t.Fatalf("a word has %d bits", length)
		}
		used += 1 << (limit - length)
	}
	if used != 1<<limit {
		t.Errorf("the code fills %d of %d", used, 1<<limit)
	}
}

func TestBeatsTheLibraryOnMachineCode(t *testing.T) {
	self, err := os.ReadFile(os.Args[0])
	if err != nil {
		t.Fatal(err)
	}
	code := self[:1<<20]
	var best bytes.Buffer
	w, _ := zlib.NewWriterLevel(&best, zlib.BestCompression)
	_, _ = w.Write(code)
	_ = w.Close()
	if size := roundTrip(t, code); size > best.Len()*98/100 {
		t.Errorf("%d bytes, and the library's best is %d", size, best.Len())
	}
}

func FuzzRoundTrip(f *testing.F) {
	f.Add([]byte("abcabcabcabcd"), uint8(3))
	f.Fuzz(func(t *testing.T, data []byte, times uint8) { roundTrip(t, bytes.Repeat(data, int(times))) })
}
