package nvidia

import (
	"encoding/csv"
	"fmt"
	"strings"
)

// readTable returns the rows of an embedded table, without its comments and its line of column names.
// The last column is the row's source, which a comment must explain.
func readTable(text string) ([][]string, error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comment = '#'
	rows, err := reader.ReadAll()
	if err != nil {
		return nil, err
	}
	for _, row := range rows[1:] {
		if source := row[len(row)-1]; !strings.Contains(text, "\n# "+source+": ") {
			return nil, fmt.Errorf("%s: the header does not explain source %q", row[0], source)
		}
	}
	return rows[1:], nil
}
