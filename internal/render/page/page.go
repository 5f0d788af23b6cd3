// Package page writes HTML files that need nothing but themselves.
//
// A kind of page is a folder named web, which holds body.html, style sheets and
// ES modules, of which main.js is run. Each module goes into the file as it is,
// as an entry of an import map, so nothing is bundled or built. A module imports
// another of its page as "NAME/file.js", and a shared one as "page/file.js".
package page

import (
	"bytes"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"path"
	"strings"
)

var (
	//go:embed page.html
	layoutSource string
	//go:embed web
	sharedFiles embed.FS
)

// A Page is a kind of page, whose scripts read a Data from "page/data.js". They
// must put it on the page as text only.
type Page[Data any] struct {
	// Name starts the specifiers of the page's modules.
	Name string
	// Files holds the folder web.
	Files fs.FS
}

// contents fills page.html.
type contents[Data any] struct {
	Title   string
	Body    template.HTML
	Style   template.CSS
	Modules map[string]string // URLs by specifier
	Main    string            // "" for a page without scripts
	Data    Data
}

// ImportMap returns the whole element, since html/template does not know its type.
func (c *contents[Data]) ImportMap() (template.HTML, error) {
	imports, err := json.Marshal(c.Modules)
	return template.HTML(`<script type="importmap">{"imports":` + string(imports) + `}</script>`), err
}

// Write writes the page, with data as JSON.
func (p Page[Data]) Write(w io.Writer, title string, data Data) error {
	c, err := p.gather(title)
	if err != nil {
		return err
	}
	c.Main, c.Data = p.Name+"/main.js", data
	return execute(w, layoutSource, c)
}

// WriteStatic writes a page without scripts, whose body.html is a template that data fills.
func (p Page[Data]) WriteStatic(w io.Writer, title string, data Data) error {
	c, err := p.gather(title)
	if err != nil {
		return err
	}
	var body strings.Builder
	if err := execute(&body, string(c.Body), data); err != nil {
		return err
	}
	c.Body = template.HTML(body.String())
	return execute(w, layoutSource, c)
}

// WithParent returns a written page with a link before its title.
func WithParent(html []byte, url, name string) []byte {
	heading := fmt.Appendf(nil, `<h1><a href="%s">%s</a> / `, template.HTMLEscapeString(url), template.HTMLEscapeString(name))
	return bytes.Replace(html, []byte("<h1>"), heading, 1)
}

func execute[Data any](w io.Writer, source string, data Data) error {
	t, err := template.New("page").Parse(source)
	if err != nil {
		return err
	}
	return t.Execute(w, data)
}

func (p Page[Data]) gather(title string) (*contents[Data], error) {
	c := &contents[Data]{Title: title, Modules: map[string]string{}}
	if err := c.addFolder("page", sharedFiles); err != nil {
		return nil, err
	}
	return c, c.addFolder(p.Name, p.Files)
}

func (c *contents[Data]) addFolder(name string, files fs.FS) error {
	entries, err := fs.ReadDir(files, "web")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		text, err := fs.ReadFile(files, path.Join("web", entry.Name()))
		if err != nil {
			return err
		}
		switch path.Ext(entry.Name()) {
		case ".html":
			c.Body += template.HTML(text)
		case ".css":
			c.Style += template.CSS(text)
		case ".js":
			specifier := path.Join(name, entry.Name())
			c.Modules[specifier] = moduleURL(specifier, text)
		}
	}
	return nil
}

// moduleURL holds a module, under a name that the browser's debugger will show.
func moduleURL(specifier string, source []byte) string {
	source = append(source, "//# sourceURL="+specifier...)
	return "data:text/javascript;charset=utf-8;base64," + base64.StdEncoding.EncodeToString(source)
}
