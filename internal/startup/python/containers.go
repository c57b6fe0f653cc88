package python

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// A cell is a place that the program can write to. Writes go through [Interpreter.set], so that they can be undone.
type cell struct {
	value value
	born  uint32 // the clock when its owner was made
	seen  uint32 // used while two paths are merged
}

// A tuple is a sequence that does not change. It is also the content of a list at one moment.
type tuple struct {
	items  []value
	unsure int  // so many of the last items are there on some paths only
	open   bool // there may be more items
	used   *int // how much of the array behind items some tuple uses
}

func (*tuple) builtin() string { return "tuple" }

func tupleOf(items ...value) *tuple { return &tuple{items: items} }

func (t *tuple) isExact() bool { return t.unsure == 0 && !t.open }

func (t *tuple) sure() []value { return t.items[:len(t.items)-t.unsure] }

// plus returns the tuple with another's items after its own. Adding one item at a time takes constant time.
func (t *tuple) plus(more *tuple) *tuple {
	if len(t.items)+len(more.items) > state.MaxItems {
		return &tuple{items: t.items, unsure: t.unsure, open: true}
	}
	next := &tuple{items: t.items, unsure: more.unsure, open: t.open || more.open, used: t.used}
	if t.unsure > 0 {
		next.unsure = t.unsure + len(more.items)
	}
	if t.used == nil || *t.used != len(t.items) {
		next.items, next.used = slices.Clip(t.items), new(int)
	}
	next.items = append(next.items, more.items...)
	*next.used = len(next.items)
	return next
}

// joinContents returns the content of a list that holds a on one path and b on another.
func joinContents(a, b *tuple) *tuple {
	same := 0
	for same < min(len(a.sure()), len(b.sure())) && a.items[same] == b.items[same] {
		same++
	}
	if len(a.items) < len(b.items) {
		a, b = b, a
	}
	items := slices.Clip(a.items)
	for i, item := range b.items[same:] {
		if a.items[same+i] != item && !slices.Contains(items[same:min(len(items), same+maxTurns)], item) {
			items = append(items, item)
		}
	}
	return &tuple{items: items, unsure: len(items) - same, open: a.open || b.open}
}

// A list's cell holds a [listContent].
type list struct{ cell }

type listContent struct{ *tuple }

func (*list) builtin() string { return "list" }

func (l *list) content() *tuple { return l.value.(listContent).tuple }

func (in *Interpreter) newList(content *tuple) *list {
	return &list{cell{value: listContent{content}, born: in.clock}}
}

func (in *Interpreter) setContent(l *list, content *tuple) {
	in.touched(l)
	in.set(&l.cell, listContent{content})
}

func textsOf[S ~string](texts []S) *tuple {
	items := make([]value, len(texts))
	for i, text := range texts {
		items[i] = str(text)
	}
	return tupleOf(items...)
}

// A dict is a dictionary, a set, or the variables of a module, class, instance or call.
type dict struct {
	entries []*entry
	index   map[string]*entry // by name, once there are many
	born    uint32
	open    bool // it may have more keys. Nothing makes it closed again
	isSet   bool
}

type entry struct {
	cell
	name string // a string key itself, and for any other key a text that starts with NUL
	key  value  // nil for a string
}

func (d *dict) builtin() string {
	if d.isSet {
		return "set"
	}
	return "dict"
}

func (in *Interpreter) newDict() *dict { return &dict{born: in.clock} }

func (e *entry) keyValue() value {
	if e.key == nil {
		return str(e.name)
	}
	return e.key
}

func (d *dict) find(name string) *entry {
	if d.index != nil {
		return d.index[name]
	}
	for _, e := range d.entries {
		if e.name == name {
			return e
		}
	}
	return nil
}

// own returns the value under a name, or [unbound] even where the dictionary is open.
func (d *dict) own(name string) value {
	if e := d.find(name); e != nil {
		return e.value
	}
	return unbound
}

// get returns the value under a name, which may be [unbound].
func (d *dict) get(name string) value {
	v := d.own(name)
	if v == unbound && d.open {
		return mayBeUnbound
	}
	return v
}

// place returns the entry for a name, which it adds, unbound, if need be.
func (d *dict) place(name string) *entry {
	const indexFrom = 10
	e := d.find(name)
	if e != nil {
		return e
	}
	e = &entry{cell: cell{value: unbound, born: d.born}, name: name}
	d.entries = append(d.entries, e)
	if d.index != nil {
		d.index[name] = e
	} else if len(d.entries) == indexFrom {
		d.index = make(map[string]*entry, 2*indexFrom)
		for _, old := range d.entries {
			d.index[old.name] = old
		}
	}
	return e
}

func (in *Interpreter) bind(d *dict, name string, v value) { in.set(&d.place(name).cell, v) }

// keyName returns the name under which a key is filed. Equal keys have equal names; it is false if that cannot be promised.
func keyName(key value) (string, bool) {
	switch key := payload(key).(type) {
	case nil, *either:
		return "", false
	case str:
		return string(key), key.isKnown()
	case boolean:
		return keyName(asInteger(key))
	case integer:
		return "\x00" + strconv.FormatInt(int64(key), 10), true
	case bytesValue:
		return "\x00b" + string(key), state.IsKnown(string(key))
	case noneType:
		return "\x00None", true
	case *tuple:
		name, known := "\x00(", key.isExact()
		for _, item := range key.items {
			part, ok := keyName(item)
			name, known = name+part+"\x00,", known && ok && len(name) < state.MaxItems
			if !known {
				break
			}
		}
		return name, known
	case *object:
		if key.class.lookUp("__eq__") != unbound && !key.class.isEnum() {
			return "", false
		}
	}
	return fmt.Sprintf("\x00%p", key), true
}

func (d *dict) lookUp(key value) value {
	name, known := keyName(key)
	switch {
	case known:
		return d.get(name)
	case len(d.entries) == 0 && !d.open:
		return unbound
	}
	return mayBeUnbound
}

func (in *Interpreter) store(d *dict, key, v value) {
	const maxEntries = 16 * state.MaxItems
	in.touched(d)
	name, known := keyName(key)
	if !known || len(d.entries) > maxEntries {
		d.open = true
		return
	}
	e := d.place(name)
	if _, plain := key.(str); !plain {
		e.key = key
	}
	in.set(&e.cell, v)
}

// view lists what pick makes of each entry, the sure ones first.
func (d *dict) view(pick func(*entry) value) *tuple {
	var sure, unsure []value
	for _, e := range d.entries {
		switch isBound(e.value) {
		case yes:
			sure = append(sure, pick(e))
		case maybe:
			unsure = append(unsure, pick(e))
		}
	}
	return &tuple{items: append(sure, unsure...), unsure: len(unsure), open: d.open}
}

func (d *dict) keys() *tuple { return d.view((*entry).keyValue) }

// update copies the entries of one dictionary into another.
func (in *Interpreter) update(d, from *dict) {
	in.Spend(len(from.entries))
	d.open = d.open || from.open
	for _, e := range from.entries {
		if e.value != unbound {
			in.store(d, e.keyValue(), orElse(e.value, d.lookUp(e.keyValue())))
		}
	}
}

// forget makes a value as unknown as code that is not followed could have made it: that may have added to it.
func (in *Interpreter) forget(v value) {
	switch v := v.(type) {
	case *list:
		if content := v.content(); !content.open {
			in.set(&v.cell, listContent{content.plus(&tuple{open: true})})
		}
	case *dict:
		v.open = true
	case *object:
		v.attributes.open = true
		in.forget(v.payload)
	}
}
