package main

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/shiftctl/shiftctl/phases"
)

var update = flag.Bool("update", false, "add what is new to testdata/surface.txt, and rewrite docs/reference/cli.md")

const surfacePath = repository + "/testdata/surface.txt"

// TestThePublicSurfaceOnlyGrows never takes a line out, even with -update: to break a promise is an edit by hand.
func TestThePublicSurfaceOnlyGrows(t *testing.T) {
	text, err := os.ReadFile(surfacePath)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	present := slices.Compact(slices.Sorted(slices.Values(slices.Concat(commandSurface(), jsonSurface(t)))))
	for _, line := range promised {
		if !slices.ContainsFunc(present, func(now string) bool { return keeps(now, line) }) {
			t.Errorf("gone or changed: %s", line)
		}
	}
	if t.Failed() || slices.Equal(present, promised) {
		return
	}
	if !*update {
		t.Error("some lines are new; run this test with -update")
	} else if err := os.WriteFile(surfacePath, []byte(strings.Join(present, "\n")+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
}

// keeps lets a JSON object gain fields.
func keeps(line, promise string) bool {
	lacks := func(field string) bool { return !slices.Contains(strings.Fields(line), field) }
	return line == promise || strings.HasPrefix(promise, "json ") && !slices.ContainsFunc(strings.Fields(promise), lacks)
}

func commandSurface() []string {
	lines := []string{
		fmt.Sprintf("exit done=%d bad-input=%d failed=%d locked=%d unreachable=%d signal=%d", exitDone, exitBadInput, exitFailed, exitLocked,
			exitUnreachable, exitSignal),
	}
	for _, name := range phases.InstallPhaseNames() {
		lines = append(lines, "phase "+name)
	}
	for _, name := range runnablePlaybooks() {
		lines = append(lines, "playbook "+name)
	}
	for _, cmd := range everyCommand(rootCommand()) {
		lines = append(lines, cmd.CommandPath())
		for _, argument := range cmd.ValidArgs {
			lines = append(lines, cmd.CommandPath()+" "+argument)
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			value := ""
			if f.NoOptDefVal == "" {
				value = " VALUE"
			}
			if lines = append(lines, cmd.CommandPath()+" --"+f.Name+value); f.Shorthand != "" {
				lines = append(lines, cmd.CommandPath()+" -"+f.Shorthand+" is --"+f.Name)
			}
		})
	}
	return lines
}

func sourceOf(t *testing.T, directory string) (files []*ast.File) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(repository, directory, "*.go"))
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	return files
}

// printsJSON has the packages whose types are printed or stored. True counts the unexported types too.
var printsJSON = map[string]bool{
	"cmd/shiftctl": true, "internal/report": true, "internal/report/printer": true, "internal/journal": true, "internal/mirror": true,
	"phases": false, "internal/engine": false, "internal/cluster": false, "internal/mirrorplan": false,
}

// jsonSurface has the tagged fields, and the keys of each mapping that goes straight to WriteJSON.
func jsonSurface(t *testing.T) (lines []string) {
	for directory, unexportedToo := range printsJSON {
		for _, file := range sourceOf(t, directory) {
			for _, declaration := range file.Decls {
				ast.Inspect(declaration, func(node ast.Node) bool {
					switch n := node.(type) {
					case *ast.TypeSpec:
						if unexportedToo || n.Name.IsExported() {
							lines = append(lines, jsonLine(taggedFields(n.Type))...)
						}
					case *ast.CallExpr:
						if types.ExprString(n.Fun) == "report.WriteJSON" {
							lines = append(lines, jsonLine(append(literalKeys(n.Args[1]), taggedFields(n.Args[1])...))...)
						}
					}
					return true
				})
			}
		}
	}
	return lines
}

func taggedFields(within ast.Node) (names []string) {
	ast.Inspect(within, func(node ast.Node) bool {
		if field, isField := node.(*ast.Field); isField && field.Tag != nil {
			if name, _, _ := strings.Cut(reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json"), ","); name != "" && name != "-" {
				names = append(names, name)
			}
		}
		return true
	})
	return names
}

func literalKeys(within ast.Node) (keys []string) {
	ast.Inspect(within, func(node ast.Node) bool {
		if pair, isPair := node.(*ast.KeyValueExpr); isPair {
			if key, err := strconv.Unquote(types.ExprString(pair.Key)); err == nil {
				keys = append(keys, key)
			}
		}
		return true
	})
	return keys
}

// jsonLine knows an object by its fields alone, so that its Go type may be renamed. One without fields has no line.
func jsonLine(fields []string) []string {
	if len(fields) == 0 {
		return nil
	}
	return []string{"json " + strings.Join(slices.Compact(slices.Sorted(slices.Values(fields))), " ")}
}
