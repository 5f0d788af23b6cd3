package table

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/base/safetext"
)

// JSON writes one object whose "rows" are the rows, one on each line.
func JSON[Row any](w io.Writer, rows []Row) error { return JSONWith(w, struct{}{}, rows) }

// JSONWith is JSON with the fields of a struct before "rows".
func JSONWith[Fields, Row any](w io.Writer, fields Fields, rows []Row) error {
	object, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "%s", safetext.JSON(object[:len(object)-1]))
	if len(object) > len("{}") {
		fmt.Fprint(out, ",\n")
	}
	fmt.Fprint(out, `"rows": [`)
	for i := range rows {
		text, err := json.Marshal(&rows[i])
		if err != nil {
			return err
		}
		if i > 0 {
			fmt.Fprint(out, ",")
		}
		fmt.Fprintf(out, "\n%s", safetext.JSON(text))
	}
	fmt.Fprint(out, "\n]}\n")
	return out.Flush()
}

// TSV writes the same fields as JSON does, under the same names. A map has a column
// for each key that the first row has, as in costs.cycles.
func TSV[Row any](w io.Writer, rows []Row) error {
	type column struct {
		field []int
		key   reflect.Value
	}
	var columns []column
	var cells []string
	for _, f := range reflect.VisibleFields(reflect.TypeFor[Row]()) {
		switch name, _, _ := strings.Cut(f.Tag.Get("json"), ","); {
		case name == "" || name == "-":
		case f.Type.Kind() != reflect.Map:
			columns, cells = append(columns, column{field: f.Index}), append(cells, name)
		case len(rows) > 0:
			keys := reflect.ValueOf(rows[0]).FieldByIndex(f.Index).MapKeys()
			slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) })
			for _, key := range keys {
				columns, cells = append(columns, column{f.Index, key}), append(cells, name+"."+safetext.Line(key.String()))
			}
		}
	}
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, strings.Join(cells, "\t"))
	for r := range rows {
		for i, c := range columns {
			value := reflect.ValueOf(&rows[r]).Elem().FieldByIndex(c.field)
			if c.key.IsValid() {
				value = value.MapIndex(c.key)
			}
			cells[i] = cell(value)
		}
		fmt.Fprintln(out, strings.Join(cells, "\t"))
	}
	return out.Flush()
}

func cell(v reflect.Value) string {
	if text, ok := reflect.TypeAssert[fmt.Stringer](v); ok && (v.Kind() != reflect.Pointer || !v.IsNil()) {
		return escapeFormula(text.String())
	}
	switch v.Kind() {
	case reflect.String:
		return escapeFormula(v.String())
	case reflect.Pointer:
		if v.IsNil() {
			return ""
		}
		return cell(v.Elem())
	case reflect.Slice:
		items := make([]string, v.Len())
		for i := range items {
			items[i] = cell(v.Index(i))
		}
		return strings.Join(items, ",")
	}
	return fmt.Sprint(v)
}

// escapeFormula keeps a spreadsheet from taking text for a formula or a quoted cell.
func escapeFormula(text string) string {
	text = safetext.Line(text)
	if start := strings.TrimSpace(text); start != "" && strings.ContainsRune(`=+-@"`, rune(start[0])) {
		return "'" + text
	}
	return text
}
