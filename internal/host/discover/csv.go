package discover

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/imgcheck/imgcheck/internal/base/textfile"
	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/host"
)

const gpuQuery = "nvidia-smi --query-gpu=name,driver_version,compute_cap --format=csv"

// gpuRow is what matters in a row of nvidia-smi's CSV.
type gpuRow struct{ name, driver, capability, index, machine string }

// gpuColumns maps the names of columns, in lower case and without separators, to their place in a row.
var gpuColumns = map[string]func(*gpuRow) *string{
	"name":              func(r *gpuRow) *string { return &r.name },
	"gpuname":           func(r *gpuRow) *string { return &r.name },
	"driverversion":     func(r *gpuRow) *string { return &r.driver },
	"driver":            func(r *gpuRow) *string { return &r.driver },
	"computecap":        func(r *gpuRow) *string { return &r.capability },
	"computecapability": func(r *gpuRow) *string { return &r.capability },
	"index":             func(r *gpuRow) *string { return &r.index },
	"hostname":          func(r *gpuRow) *string { return &r.machine },
	"host":              func(r *gpuRow) *string { return &r.machine },
	"node":              func(r *gpuRow) *string { return &r.machine },
}

var (
	notInColumnName = regexp.MustCompile(`[^a-z]`)
	// machinePrefix is what pdsh and clush put before each line.
	machinePrefix = regexp.MustCompile(`^([A-Za-z0-9][\w.-]*): +`)
	// failureWords are in what nvidia-smi, the shell, ssh and pdsh print when a machine gives no answer.
	failureWords = regexp.MustCompile(`(?i)\b(failed|error|unable|denied|refused|timed out|exited with|not found|not a valid|could not|no (devices|route|such))\b`)
	// gpuListing is a line of "nvidia-smi -L".
	gpuListing  = regexp.MustCompile(`^GPU (\d+): (.*) \(UUID: `)
	wholeDriver = regexp.MustCompile(`^\d{3,4}\.\d+(\.\d+)?$`)
	dottedSM    = regexp.MustCompile(`^\d{1,2}\.\d$`)
)

// readGPUList reads nvidia-smi's CSV, or the outputs of many machines one after another.
// A new machine starts with a header, or where a machine's name or driver changes, or the GPUs' index returns to 0.
func readGPUList(name string, text []byte) ([]node, error) {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma, reader.Comment, reader.FieldsPerRecord, reader.LazyQuotes = separatorOf(text), '#', -1, true
	reader.TrimLeadingSpace = reader.Comma != '\t'
	var nodes []node
	var header []string
	var previous *gpuRow
	var title error         // a line before the first GPU, which is harmless if a header follows
	var prefixedTitle error // one that is a machine's answer, if the other lines name their machines too
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, &textfile.Error{File: name, Message: err.Error()}
		}
		line, _ := reader.FieldPos(0)
		row := gpuRow{}
		if prefix := machinePrefix.FindStringSubmatch(cells[0]); prefix != nil {
			row.machine, cells[0] = prefix[1], cells[0][len(prefix[0]):]
		}
		if listing := gpuListing.FindStringSubmatch(cells[0]); listing != nil {
			cells = listing[1:]
		}
		if strings.TrimSpace(strings.Join(cells, "")) == "" {
			continue
		}
		if columns := headerOf(cells); columns != nil {
			if row.machine != "" && prefixedTitle != nil {
				return nil, prefixedTitle
			}
			title, prefixedTitle = nil, nil
			header, previous = columns, nil
			continue
		}
		p, err := row.read(header, cells)
		if err != nil {
			said := strings.Join(cells, ", ")
			failed := failureWords.MatchString(said)
			if failed {
				err = fmt.Errorf("%s answered %.100q in place of its GPUs; mend it, or delete this line to leave it out", cmp.Or(row.machine, "a machine"), said)
			}
			err = &textfile.Error{File: name, Line: line, Message: err.Error()}
			mayBeTitle := header == nil && len(nodes) == 0 && row.driver == ""
			if failed || !mayBeTitle {
				return nil, err
			}
			if row.machine != "" {
				prefixedTitle = cmp.Or(prefixedTitle, err)
			}
			title = cmp.Or(title, err)
			continue
		}
		if previous == nil || row.machine != previous.machine || row.driver != previous.driver || row.index == "0" {
			nodes = append(nodes, node{row.machine, p})
		}
		nodes[len(nodes)-1].profile.AddGPUs(p.GPUs...)
		previous = &row
	}
	if title != nil {
		return nil, title
	}
	if len(nodes) == 0 {
		return nil, &textfile.Error{File: name, Message: fmt.Sprintf(`it lists no GPU; give it the output of %q or of "kubectl get nodes -o json"`, gpuQuery)}
	}
	return nodes, nil
}

// separatorOf returns the comma, or what a spreadsheet has put in its place.
func separatorOf(text []byte) rune {
	return slices.MaxFunc([]rune{',', ';', '\t', '|'}, func(a, b rune) int {
		return cmp.Compare(linesWith(text, a), linesWith(text, b))
	})
}

func linesWith(text []byte, separator rune) int {
	count := 0
	for line := range bytes.Lines(text) {
		if bytes.ContainsRune(line, separator) {
			count++
		}
	}
	return count
}

// headerOf returns the names of the columns, or nil if the cells are not a header.
func headerOf(cells []string) []string {
	names := make([]string, len(cells))
	var seen gpuRow
	for i, cell := range cells {
		names[i] = notInColumnName.ReplaceAllString(strings.ToLower(cell), "")
		if place := gpuColumns[names[i]]; place != nil {
			*place(&seen) = names[i]
		}
	}
	if seen.name == "" && seen.driver == "" && seen.capability == "" {
		return nil
	}
	return names
}

func absent(cell string) bool { return cell == "N/A" || strings.HasPrefix(cell, "[") } // [N/A], [Not Supported]

func (r *gpuRow) fillByHeader(header, cells []string) error {
	if len(cells) < len(header) || strings.TrimSpace(strings.Join(cells[len(header):], "")) != "" {
		return fmt.Errorf("this row has %d values and the header %d; give the unchanged output of %q", len(cells), len(header), gpuQuery)
	}
	for i, column := range header {
		if cell := strings.TrimSpace(cells[i]); gpuColumns[column] != nil && !absent(cell) {
			*gpuColumns[column](r) = cell
		}
	}
	return nil
}

// fillByShape tells the columns of --format=csv,noheader apart. With nounits, watts look like a driver and a
// percentage like a compute capability, so a row that could be read in two ways is refused.
func (r *gpuRow) fillByShape(cells []string) error {
	var drivers, capabilities []string
	var named nvidia.GPU
	for i, cell := range cells {
		cell = strings.TrimSpace(cell)
		number := strings.Trim(cell, "0123456789") == ""
		switch {
		case absent(cell):
		case wholeDriver.MatchString(cell):
			r.driver, drivers = cell, append(drivers, cell)
		case dottedSM.MatchString(cell):
			r.capability, capabilities = cell, append(capabilities, cell)
		case i == 0 && number:
			r.index = cell
		default:
			if gpu, err := nvidia.FindGPU(cell); err == nil && !number {
				r.name, named = cell, gpu
			}
			r.name = cmp.Or(r.name, cell)
		}
	}
	if len(drivers) > 1 || len(capabilities) > 1 || named.SM != 0 && r.capability != "" && r.capability != named.SM.Capability() {
		return fmt.Errorf("without a header, it is not clear what the numbers in this row are; give the output of %q", gpuQuery)
	}
	return nil
}

func (r *gpuRow) read(header, cells []string) (*host.Profile, error) {
	var err error
	if header != nil {
		err = r.fillByHeader(header, cells)
	} else {
		err = r.fillByShape(cells)
	}
	if err != nil {
		return nil, err
	}
	p, stated := &host.Profile{Runtime: nvidia.RuntimeNVIDIA}, nvidia.GPU{}
	err = cmp.Or(
		textfile.Set(&stated.Name, r.name, host.ParseName),
		textfile.Set(&p.Driver, r.driver, nvidia.ParseDriver),
		textfile.Set(&stated.SM, respelledCapability(r.capability), nvidia.ParseComputeCapability),
	)
	if err != nil {
		return nil, err
	}
	if stated == (nvidia.GPU{}) && !p.Driver.IsZero() {
		return p, nil
	}
	gpu, err := nvidia.CompleteGPU(stated)
	if err != nil && header == nil && r.driver == "" {
		return nil, fmt.Errorf(`this is neither a list of nodes nor a row of GPUs; give the output of "kubectl get nodes -o json" or of %q`, gpuQuery)
	}
	p.GPUs = []host.GPU{gpu}
	return p, err
}

// respelledCapability undoes what a spreadsheet does to 8.0 and 8.6: it writes 8, or 8,6.
func respelledCapability(text string) string {
	if number, err := strconv.Atoi(text); err == nil && number < nvidia.LowestSM {
		return text + ".0"
	}
	return strings.Replace(text, ",", ".", 1)
}
