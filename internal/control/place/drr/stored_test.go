package drr

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
)

// Weights that users have stored must go on opening, and mean the same.
func TestWeightsOfVersion1Open(t *testing.T) {
	checkStored(t, 1, `"params":[`, `"params":[0,`)
}

func TestWeightsOfVersion2Open(t *testing.T) {
	checkStored(t, 2, `"opens_gpu"`, `"opens"`)
	checkStored(t, 2, `"weights":{`, `"weights":{"other":1,`)
}

// checkStored opens the fixture of a version, and then copies that are newer, cut short and damaged by one edit.
func checkStored(t *testing.T, version int, sound, damaged string) {
	t.Helper()
	data, err := os.ReadFile(fmt.Sprintf("testdata/weights_v%d.json", version))
	if err != nil {
		t.Fatal(err)
	}
	w, err := ParseWeights("stored", data)
	if err != nil {
		t.Fatal(err)
	}
	var again bytes.Buffer
	if err := w.Write(&again); err != nil || !bytes.Equal(again.Bytes(), data) {
		t.Errorf("writing the weights back changed them (%v)", err)
	}
	versionKey := func(version int) string { return fmt.Sprintf(`"version":%d`, version) }
	for what, text := range map[string]string{
		"newer version": strings.Replace(string(data), versionKey(version), versionKey(weightsVersion+1), 1),
		"not a file":    string(data[:len(data)/2]),
		"damaged":       strings.Replace(string(data), sound, damaged, 1),
	} {
		if _, err := ParseWeights("w.json", []byte(text)); !input.IsBad(err) || !strings.Contains(err.Error(), what) {
			t.Errorf("want an error that says %q, got %v", what, err)
		}
	}
}
