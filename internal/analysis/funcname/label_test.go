package funcname

import (
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestLabelsAreTheShortestThatDiffer(t *testing.T) {
	// Each case is the functions in view, as NAME or NAME|IMAGE, with their labels.
	for _, want := range []map[string]string{
		{"std::vector<int>::push_back(int const&)": "push_back", "main": "main", "example.com/cart.(*Basket).Sum.func1": "Sum.func1"},
		{"a::x::run()": "a::x::run", "b::x::run()": "b::x::run", "b::y::run()": "y::run", "run": "run"},
		{
			"e::Sort<K>::run(int)":                       "Sort::run",
			"e::Tree<unsigned long, double>::run(int)":   "Tree::run [unsigned long]",
			"e::Tree<std::pair<int, int>, K>::run(int)":  "Tree::run [pair, int]",
			"e::Tree<std::pair<long, int>, K>::run(int)": "Tree::run [pair, long]",
		},
		{"db::Key::operator<(db::Key const&) const": "Key::operator<", "db::Key::operator&(db::Key const&) const": "Key::operator&"},
		{"S::size()": "size", "S::size() const": "size [const]", "S::size(int)": "size [int]"},
		{"void f<a::T>()": "f [a::T]", "void f<b::T>()": "f [b::T]"},
		{"f(int)::{lambda(std::vector<int> const&)#1}::operator()(std::vector<int> const&) const": "f::{lambda#1}::operator()"},
		{"void call<f()::{lambda(int)#1}>()": "call [{lambda#1}]", "void call<f()::{lambda(int)#2}>()": "call [{lambda#2}]"},
		{"A::run()": "A::run", "A::run() [clone .cold]": "A::run.cold", "B::run() [clone .isra.0]": "B::run.isra.0"},
		{
			"State<tuple<f()::{lambda(auto:1)#1}::operator()<f()::{lambda()#2}>(int) const::{lambda()#1}> >::run()": "run [{lambda#2}]",
			"State<tuple<f()::{lambda(auto:1)#1}::operator()<f()::{lambda()#3}>(int) const::{lambda()#1}> >::run()": "run [{lambda#3}]",
		},
		{"runtime.goexit.abi0": "goexit.abi0", "p.f.func3.1": "f.func3.1", "p.cold": "p.cold"},
		{"p.Max[go.shape.int]": "Max [int]", "p.Max[go.shape.string]": "Max [string]"},
		{"step.cold (a.c)": "step.cold (a.c)", "step (a.c)": "step (a.c)", "step (b.c)": "step (b.c)"},
		{"main|/bin/cc": "main [cc]", "main|/old/ld": "main [ld, old]", "main|/new/ld": "main [ld, new]"},
		{"py::run:/srv/a.py": "run [a.py]", "py::run:/srv/b.py": "run [b.py]"},
	} {
		functions, all := make(map[string]Function), []Function{}
		for text := range want {
			name, image, _ := strings.Cut(text, "|")
			functions[text] = Function{name, image}
			all = append(all, functions[text], functions[text])
		}
		labels, got := Labels(all), make(map[string]string)
		for text, f := range functions {
			got[text] = labels[f].Text
		}
		testenv.Equal(t, "labels", got, want)
	}
}

func FuzzLabels(f *testing.F) {
	f.Add("a::T<int, long>::operator<(x) const", "T<int>::operator<(long)", "f (a.c)")
	f.Add("f(a,b)", "f(a, b)", "f")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		seen := make(map[string]Function)
		for function, l := range Labels([]Function{{a, "x"}, {b, "x"}, {c, "x"}, {c, "y"}}) {
			if !strings.HasPrefix(l.Long, strings.Join(l.Scopes, "")) || !strings.HasSuffix(l.Long, l.Text) {
				t.Errorf("the parts of %+v do not fit", l)
			}
			if other, ok := seen[l.Text]; ok && !strings.Contains(a+b+c, "[") { // a name can spell another's details
				t.Errorf("%q and %q are both %q", function, other, l.Text)
			}
			seen[l.Text] = function
		}
	})
}
