// Type-checks some files of ./tree with go/types, and prints each error as a line of JSON.
// A package from another module is left unknown, which go/types then says nothing about.
package main

import (
	"encoding/json"
	"errors"
	"go/ast"
	"go/build"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"
)

var (
	request struct {
		Goroot  string
		Modules map[string]string // the folder of each module in the tree
		Files   []string
	}
	waiting = map[string]bool{}
	fset    = token.NewFileSet()
	unknown = errors.New("not here")
)

func report(file string, line int, kind, message string) {
	if file = filepath.ToSlash(file); waiting[file] {
		json.NewEncoder(os.Stdout).Encode(map[string]any{
			"path": file[len("tree/"):], "line": line, "kind": kind, "message": message,
		})
	}
}

// A loader holds the packages as one operating system sees them.
type loader struct {
	context  build.Context
	packages map[string]*types.Package
}

// folder says where an import is, and whether that is in the tree.
func folder(name string) (string, bool) {
	best := ""
	for module := range request.Modules {
		if strings.HasPrefix(name+"/", module+"/") && len(module) > len(best) {
			best = module
		}
	}
	if path.Clean("/"+name) != "/"+name || strings.Contains(name, `\`) {
		return "", false
	} else if best != "" {
		return path.Join("tree", request.Modules[best], name[len(best):]), true
	}
	return path.Join(request.Goroot, "src", name), false
}

// parse gives a folder's files by package, and whether all could be read.
func (l *loader) parse(dir string, tests bool) (map[string][]*ast.File, bool) {
	found, whole := map[string][]*ast.File{}, true
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasSuffix(name, ".go") || !tests && strings.HasSuffix(name, "_test.go") {
			continue
		}
		if match, _ := l.context.MatchFile(dir, name); !match {
			continue
		}
		file, err := parser.ParseFile(fset, dir+"/"+name, nil, parser.SkipObjectResolution)
		if list, ok := err.(scanner.ErrorList); ok && tests {
			report(dir+"/"+name, list[0].Pos.Line, "syntax", list[0].Msg)
			delete(waiting, dir+"/"+name)
		}
		if whole = whole && err == nil; err == nil {
			found[file.Name.Name] = append(found[file.Name.Name], file)
		}
	}
	return found, whole
}

func (l *loader) Import(name string) (*types.Package, error) {
	if name == "unsafe" {
		return types.Unsafe, nil
	}
	if _, seen := l.packages[name]; !seen {
		l.packages[name] = nil
		dir, _ := folder(name)
		found, whole := l.parse(dir, false)
		delete(found, "main")
		for _, files := range found {
			if whole && len(found) == 1 {
				config := types.Config{Importer: l, IgnoreFuncBodies: true, Error: func(error) {}}
				l.packages[name], _ = config.Check(name, fset, files, nil)
			}
		}
	}
	if l.packages[name] == nil {
		return nil, unknown
	}
	return l.packages[name], nil
}

// underTest lets an external test see what the package's own test files export.
type underTest struct {
	*loader
	dir string
	own *types.Package
}

func (u underTest) Import(name string) (*types.Package, error) {
	if dir, _ := folder(name); dir == u.dir && u.own != nil {
		return u.own, nil
	}
	return u.loader.Import(name)
}

func (l *loader) check(dir string) {
	found, whole := l.parse(dir, true)
	imports := underTest{l, dir, nil}
	for _, external := range []bool{false, true} {
		for name, files := range found {
			if strings.HasSuffix(name, "_test") == external && whole {
				imports.own = checkPackage(imports, name, files)
			}
		}
	}
	for _, files := range found {
		for _, file := range files {
			if !whole {
				report(fset.File(file.Pos()).Name(), 0, "skipped", "its package has a syntax error")
			}
			delete(waiting, fset.File(file.Pos()).Name())
		}
	}
}

func checkPackage(imports underTest, name string, files []*ast.File) *types.Package {
	var found []types.Error
	config := types.Config{Importer: imports, Error: func(err error) {
		found = append(found, err.(types.Error))
	}}
	info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
	checked, _ := config.Check(name, fset, files, info)
	partly := map[token.Pos]bool{} // where a value may have more members than are known
	for expr, known := range info.Types {
		partly[expr.Pos()] = partly[expr.Pos()] || embedsUnknown(known.Type, 0)
	}
	for _, file := range files {
		mayBeImported := foreignNames(imports, file)
		ast.Inspect(file, func(node ast.Node) bool {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				partly[selector.Sel.Pos()] = embedsUnknown(info.TypeOf(selector.X), 0)
			}
			return true
		})
		for _, err := range found {
			name := strings.TrimPrefix(err.Msg, "undefined: ")
			doubtful := name != err.Msg && mayBeImported(name) ||
				partly[err.Pos] && !strings.Contains(err.Msg, "arguments in call")
			if fset.File(err.Pos) == fset.File(file.Pos()) && !doubtful {
				at := fset.PositionFor(err.Pos, false)
				report(at.Filename, at.Line, "type", err.Msg)
			}
		}
	}
	return checked
}

func embedsUnknown(t types.Type, depth int) bool {
	if t == nil || depth > 8 {
		return false
	}
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return depth > 0 && t.Kind() == types.Invalid
	case *types.Pointer:
		return embedsUnknown(t.Elem(), depth+1)
	case *types.Struct:
		for i := 0; i < t.NumFields(); i++ {
			if t.Field(i).Embedded() && embedsUnknown(t.Field(i).Type(), depth+1) {
				return true
			}
		}
	case *types.Interface:
		for i := 0; i < t.NumEmbeddeds(); i++ {
			if embedsUnknown(t.EmbeddedType(i), depth+1) {
				return true
			}
		}
	}
	return false
}

// foreignNames reports the tree's own packages that are missing, and tells which names an
// unknown package may account for: its own, if that is not the end of its path, or any after a dot.
func foreignNames(imports underTest, file *ast.File) func(string) bool {
	qualifiers, misnamed, dotted := map[string]bool{}, false, false
	ast.Inspect(file, func(node ast.Node) bool {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if name, ok := selector.X.(*ast.Ident); ok {
				qualifiers[name.Name] = true
			}
		}
		return true
	})
	for _, spec := range file.Imports {
		name := strings.Trim(spec.Path.Value, "\"`")
		if _, err := imports.Import(name); err == nil {
			continue
		}
		dir, own := folder(name)
		code, _ := filepath.Glob(dir + "/*.go")
		if at := fset.PositionFor(spec.Pos(), false); own && code == nil && !versioned.MatchString(name) {
			report(at.Filename, at.Line, "import", strings.TrimPrefix(dir, "tree/"))
		}
		misnamed = misnamed || spec.Name == nil && !qualifiers[path.Base(name)]
		dotted = dotted || spec.Name != nil && spec.Name.Name == "."
	}
	return func(name string) bool { return dotted || misnamed && qualifiers[name] }
}

var versioned = regexp.MustCompile(`/v\d+$`) // perhaps another major version of this module

func main() {
	debug.SetGCPercent(400)
	text, _ := os.ReadFile(os.Args[1])
	if err := json.Unmarshal(text, &request); err != nil {
		panic(err)
	}
	for _, file := range request.Files {
		waiting["tree/"+file] = true
	}
	for _, system := range []string{"linux", "windows", "darwin"} {
		l := &loader{build.Default, map[string]*types.Package{}}
		l.context.GOOS, l.context.GOARCH, l.context.CgoEnabled = system, "amd64", true
		for _, file := range request.Files {
			dir := path.Dir("tree/" + file)
			if match, _ := l.context.MatchFile(dir, path.Base(file)); match && waiting["tree/"+file] {
				l.check(dir)
			}
		}
	}
	for file := range waiting {
		if _, err := parser.ParseFile(fset, file, nil, 0); err == nil {
			report(file, 0, "skipped", "built only with a tag or for another system")
		} else if list, ok := err.(scanner.ErrorList); ok {
			report(file, list[0].Pos.Line, "syntax", list[0].Msg)
		}
	}
}
