package cli

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/oddci/oddci/internal/testenv"
)

// page is a page of the manual.
type page struct {
	name   string   // from the top of the checkout
	prose  string   // all outside code blocks
	shells []string // the code blocks that may hold commands
}

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	codeSpan  = regexp.MustCompile("`[^`]*`")
	link      = regexp.MustCompile(`\]\(([^)\s]+)|(?:src|href)="([^"]+)"`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug = regexp.MustCompile(`[^\pL\pN _-]`)
)

func readPage(t *testing.T, name string) page {
	text, err := os.ReadFile(filepath.Join(testenv.Root(), name))
	testenv.Check(t, err)
	p := page{name: name, prose: codeBlock.ReplaceAllString(string(text), "")}
	for _, block := range codeBlock.FindAllStringSubmatch(string(text), -1) {
		if slices.Contains([]string{"", "sh", "bash", "shell", "console"}, block[1]) {
			p.shells = append(p.shells, block[2])
		}
	}
	return p
}

func readPages(t *testing.T, patterns ...string) (pages []page) {
	for _, pattern := range patterns {
		paths, err := filepath.Glob(filepath.Join(testenv.Root(), pattern))
		if testenv.Check(t, err); len(paths) == 0 {
			t.Fatalf("there is no %s", pattern)
		}
		for _, path := range paths {
			name, err := filepath.Rel(testenv.Root(), path)
			testenv.Check(t, err)
			pages = append(pages, readPage(t, name))
		}
	}
	return pages
}

func allPages(t *testing.T) []page {
	return readPages(t, "README.md", "docs/*.md", "examples/*/README.md")
}

func (p page) hasAnchor(anchor string) bool {
	return slices.ContainsFunc(heading.FindAllStringSubmatch(p.prose, -1), func(title []string) bool {
		return strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == anchor
	})
}

func TestLinksResolve(t *testing.T) {
	for _, p := range allPages(t) {
		for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(p.prose, ""), -1) {
			target, err := url.Parse(match[1] + match[2])
			if testenv.Check(t, err); target.IsAbs() {
				continue
			}
			name := p.name
			if target.Path != "" {
				name = filepath.Join(filepath.Dir(p.name), target.Path)
			}
			if _, err := os.Stat(filepath.Join(testenv.Root(), name)); err != nil || !filepath.IsLocal(name) {
				t.Errorf("%s links to %s, which is not in the checkout", p.name, target)
			} else if target.Fragment != "" && !readPage(t, name).hasAnchor(target.Fragment) {
				t.Errorf("%s links to %s, which has no such heading", p.name, target)
			}
		}
	}
}
