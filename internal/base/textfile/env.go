package textfile

import (
	"fmt"
	"regexp"
	"strings"
)

var variableName = regexp.MustCompile(`^[!-<>-~]{1,255}$`) // printable ASCII but for space and "="

// CheckEnv checks the form KEY=VALUE. Its error leaves out the value, which may be a secret.
func CheckEnv(text string) error {
	key, _, ok := strings.Cut(text, "=")
	if !ok || !variableName.MatchString(key) {
		return fmt.Errorf("an environment variable is written KEY=VALUE, not %q", key)
	}
	return nil
}

// Env returns variables as KEY=VALUE. They may be written as a map, as Docker lists them, or as a pod's spec does.
func (n Node) Env() ([]string, error) {
	var env []string
	for _, item := range n.List() {
		if !item.IsMap() {
			text, err := item.Text()
			if err != nil {
				return nil, err
			}
			if err := CheckEnv(text); err != nil {
				return nil, item.Errorf("%v", err)
			}
			env = append(env, text)
			continue
		}
		pairs, err := item.Pairs()
		if err == nil && n.IsList() && item.Get("name").IsSet() {
			pairs, err = item.podVariable()
		}
		if err != nil {
			return nil, err
		}
		for _, pair := range pairs {
			value, err := pair.Value.Raw()
			switch {
			case err != nil:
				return nil, err
			case !variableName.MatchString(pair.Key):
				return nil, item.errorAt(pair.line, "%q is not the name of an environment variable", pair.Key)
			case !pair.Value.IsSet():
				// In {KEY: a,b} the comma ends the value, and b becomes a key without one.
				return nil, item.errorAt(pair.line, `env gives %s no value; quote a value that holds a comma, and write "" for an empty one`, pair.Key)
			}
			env = append(env, pair.Key+"="+value)
		}
	}
	return env, nil
}

// podVariable reads an item with the keys "name" and "value".
func (n Node) podVariable() ([]Pair, error) {
	if from := n.Get("valueFrom"); from.IsSet() {
		return nil, from.Errorf(`valueFrom is known only to the cluster; give a "value", or leave this variable out`)
	}
	fields, err := n.Fields("name", "value")
	if err != nil {
		return nil, err
	}
	name, err := fields["name"].Text()
	return []Pair{{name, fields["value"], n.Line()}}, err
}
