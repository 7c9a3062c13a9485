package jobfile

import (
	"io"

	"github.com/oddci/oddci/backend"
)

// Outline is a job file whose programs, data and inputs are on another machine.
type Outline struct {
	Spec  backend.JobSpec `json:"spec"`  // without the digests of any of those
	Paths []Paths         `json:"paths"` // by block
}

// Paths is what a block names, as the file spells it.
type Paths struct {
	Image  []string `json:"image,omitempty"`
	With   []string `json:"with,omitempty"`
	Roots  []string `json:"roots,omitempty"`
	Inputs []string `json:"inputs,omitempty"`
	Data   string   `json:"data,omitempty"`
	Hidden bool     `json:"hidden,omitempty"`
	Pre    []string `json:"pre,omitempty"` // a program and its arguments
	Post   []string `json:"post,omitempty"`
}

// ParseOutline reads a job file that is called name, and looks at no file of this
// machine: the file may be a stranger's. Its errors are [*Error].
func ParseOutline(content io.Reader, name string) (Outline, error) {
	f, err := parse(content, &File{path: name, remote: true})
	if err != nil {
		return Outline{}, err
	}
	outline := Outline{Spec: f.Spec}
	texts := func(values ...scalar) []string { return mapGiven(func(s scalar) string { return s.text }, values...) }
	for i, s := range f.sources {
		block := &f.Spec.Blocks[i]
		outline.Paths = append(outline.Paths, Paths{
			Image: texts(s.image...), With: texts(s.with...), Roots: texts(s.roots...), Inputs: texts(s.inputs...),
			Data: s.data.text, Hidden: s.hidden,
			Pre: append(texts(s.pre), block.Pre.Args...), Post: append(texts(s.post), block.Post.Args...),
		})
	}
	return outline, nil
}
