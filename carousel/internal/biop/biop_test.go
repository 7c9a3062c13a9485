package biop_test

import (
	"reflect"
	"testing"

	"github.com/oddci/oddci/carousel/internal/biop"
	"github.com/oddci/oddci/internal/field"
)

var (
	target  = biop.Reference{Kind: biop.Directory, Carousel: 1, Module: 2, Key: "k", Tag: 3, Transaction: 4, Timeout: 5}
	objects = []biop.Object{
		{Key: "\x00", Kind: biop.File, Content: []byte("content")},
		{Key: "dir", Kind: biop.Directory, Bindings: []biop.Binding{{Name: "below", Target: target}}},
		{Key: "ev", Kind: biop.StreamEvent, EventTag: 0x0C, Events: []biop.Event{{Name: "start", ID: 1}, {Name: "stop", ID: 2}}},
	}
)

func encode(objects ...biop.Object) (w field.Writer) {
	for _, object := range objects {
		w = object.AppendHead(w, len(object.Content)).U8(object.Content...)
	}
	return w
}

func TestObjectsRoundTrip(t *testing.T) {
	if got, err := biop.ParseModule(encode(objects...)); err != nil || !reflect.DeepEqual(got, objects) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestCutModuleYieldsItsWholeObjects(t *testing.T) {
	module := encode(objects...)
	for size := len(encode(objects[:2]...)) + 1; size < len(module); size++ {
		if got, err := biop.ParseModule(module[:size]); err == nil || len(got) != 2 {
			t.Fatalf("%d bytes: %d objects, %v", size, len(got), err)
		}
	}
}

func FuzzModule(f *testing.F) {
	f.Add([]byte(encode(objects...)))
	f.Fuzz(func(t *testing.T, module []byte) {
		parsed, _ := biop.ParseModule(module)
		size := 0
		for _, object := range parsed {
			size += len(object.Content) + len(object.Bindings) + len(object.Events)
		}
		if size > len(module) {
			t.Errorf("%d bytes gave %d bytes and items", len(module), size)
		}
	})
}

func FuzzGateway(f *testing.F) {
	f.Add([]byte(biop.AppendGateway(nil, target)))
	f.Fuzz(func(t *testing.T, private []byte) {
		if ref, err := biop.ParseGateway(private); err == nil {
			if again, err := biop.ParseGateway(biop.AppendGateway(nil, ref)); err != nil || again != ref {
				t.Errorf("%+v became %+v, %v", ref, again, err)
			}
		}
	})
}

func FuzzModuleInfo(f *testing.F) {
	f.Add([]byte(biop.ModuleInfo{Timeout: 1, Tag: 2, Descriptors: []byte{9, 0}}.Append(nil)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if info, ok := biop.ParseModuleInfo(data); ok && info.Tagged {
			if again, _ := biop.ParseModuleInfo(info.Append(nil)); !reflect.DeepEqual(again, info) {
				t.Errorf("%+v became %+v", info, again)
			}
		}
	})
}
