package tv

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/html"

	"github.com/oddci/oddci/internal/textfile"
)

const (
	scriptPath = "/.tv/terminal.js"
	typeHTML   = "text/html"
	typeXHTML  = "application/xhtml+xml"
	typeHbbTV  = "application/vnd.hbbtv.xhtml+xml"
)

// The types do not depend on this machine's settings, as those of package mime do. Browsers sniff images and fonts.
var contentTypes = map[string]string{
	".html": typeHTML, ".htm": typeHTML, ".xhtml": typeXHTML, ".xml": "text/xml", ".svg": "image/svg+xml",
	".js": "text/javascript; charset=utf-8", ".mjs": "text/javascript; charset=utf-8", ".css": "text/css", ".json": "application/json",
	".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".gif": "image/gif",
}

func contentType(name string) string {
	return cmp.Or(contentTypes[strings.ToLower(path.Ext(name))], "text/plain; charset=utf-8")
}

// script joins web/terminal into one classic script, because a module would run after the application's
// own scripts. Each file follows those that it imports, and all share one scope.
var script = sync.OnceValue(func() []byte {
	moduleSyntax := regexp.MustCompile(`(?m)^(import .*|export )`)
	joined := []byte("(() => {\n'use strict';\n")
	for _, name := range []string{"link", "errors", "objects", "requests", "channels", "manager", "configuration", "events", "broadcast", "keys"} {
		source, _ := web.ReadFile("web/terminal/" + name + ".js") // embedded
		joined = append(joined, moduleSyntax.ReplaceAll(source, nil)...)
	}
	return append(joined, "})();\n"...)
})

func serveScript(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", contentType(scriptPath))
	_, _ = w.Write(script())
}

var (
	xhtmlMarks   = regexp.MustCompile(`^\s*<\?xml|<!DOCTYPE[^>]*-//HbbTV//`)
	hbbtvDoctype = regexp.MustCompile(`-//HbbTV//[^"']*`)
	dvbReference = regexp.MustCompile(`(?i)(<(?:img|script|link|a)\s[^<>]*?\b(?:src|href)=["'])dvb://`)
	ownCharset   = regexp.MustCompile(`(?i)<meta[^>]+charset`)
)

// sniffPage returns the type of a page that comes without one, as all do from a carousel.
func sniffPage(page []byte) string {
	switch start := page[:min(len(page), 1024)]; {
	case xhtmlMarks.Match(start):
		return typeXHTML
	case ownCharset.Match(start):
		return typeHTML
	}
	return typeHTML + "; charset=utf-8"
}

// withScript returns a page as a desktop browser needs it, with the terminal's script first. Line numbers stay.
func withScript(page []byte, kind string) (string, []byte) {
	text, _ := io.ReadAll(textfile.NewReader(bytes.NewReader(page))) // it replaces what it cannot decode
	if kind == "" {
		kind = sniffPage(text)
	}
	if hadByteOrderMark := !bytes.Equal(text, page); hadByteOrderMark {
		kind, _, _ = strings.Cut(kind, ";")
		kind, page = kind+"; charset=utf-8", text
	}
	// Browsers know entities such as &eacute; only under the W3C's document types.
	page = hbbtvDoctype.ReplaceAll(page, []byte("-//W3C//DTD XHTML 1.0 Strict//EN"))
	page = dvbReference.ReplaceAll(page, []byte("${1}/.tv/dvb/"))
	at := scriptOffset(page)
	return strings.Replace(kind, typeHbbTV, typeXHTML, 1), slices.Concat(page[:at], []byte(`<script src="`+scriptPath+`"></script>`), page[at:])
}

// scriptOffset returns the end of the prologue: declarations, comments, and the start tags of html and head.
func scriptOffset(page []byte) int {
	at := 0
	for tokens := html.NewTokenizer(bytes.NewReader(page)); ; {
		kind := tokens.Next()
		size, blank := len(tokens.Raw()), len(bytes.TrimSpace(tokens.Raw())) == 0
		name, _ := tokens.TagName()
		switch {
		case kind == html.DoctypeToken, kind == html.CommentToken, kind == html.TextToken && blank:
		case kind == html.StartTagToken && (string(name) == "html" || string(name) == "head"):
		default:
			return at
		}
		at += size
	}
}
