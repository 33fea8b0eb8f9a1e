package native

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/read/price"
	"github.com/rehearse/rehearse/internal/testkit"
)

func pricesOf(t *testing.T, text string) (price.List, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "prices.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	list, _, err := Prices(path)
	return list, err
}

func TestPricesHaveALimit(t *testing.T) {
	var text strings.Builder
	text.WriteString("instance_type,price\n")
	for i := range maxPrices {
		fmt.Fprintf(&text, "m%d,1\n", i)
	}
	if list, err := pricesOf(t, text.String()); err != nil || len(list) != maxPrices {
		t.Errorf("got %d types, and %v", len(list), err)
	}
	_, err := pricesOf(t, text.String()+"last,1\n")
	if !input.IsBad(err) || !strings.Contains(err.Error(), "limit of 10000") {
		t.Errorf("got %v", err)
	}
}

func TestPricesInAnotherUnitAreRefused(t *testing.T) {
	for titles, refused := range map[string]bool{
		"price (USD/month),spot_price": true, "price,spot_price [cents]": true, "price (yearly),spot_price": true,
		"price ($/h),spot_price (USD per hour)": false,
	} {
		_, err := pricesOf(t, "instance_type,"+titles+"\nm5.large,70,30\n")
		if input.IsBad(err) != refused {
			t.Errorf("%s: got %v", titles, err)
		}
	}
}

// FuzzPrices wants an error that the user can mend, or machines that can be rented.
func FuzzPrices(f *testing.F) {
	testkit.MinimiseBriefly(f)
	f.Add("instance_type,price,spot_price,cpu,memory_gib,gpu,gpu_model\ng5.xlarge,$0.80,0.3,,,,\nz9,4,,8,32,1,T4\n")
	f.Add("title\n\nname;price;vcpus;memory (MiB)\nz9;1.200,5;8;512\n")
	f.Fuzz(func(t *testing.T, text string) {
		list, err := pricesOf(t, text)
		if err != nil {
			if !input.IsBad(err) {
				t.Fatalf("not a fault in the input: %v", err)
			}
			return
		}
		for _, m := range list {
			if m.Name == "" || m.CPUs < 0 || m.Memory < 0 || m.GPUs < 0 || m.GPUs > input.MaxGPUsPerNode {
				t.Fatalf("bad machine %+v", m)
			}
			for _, spot := range []bool{false, true} {
				if p := m.Price(spot); p != nil && p.PerHour <= 0 {
					t.Fatalf("%s costs %v", m.Name, p)
				}
			}
		}
	})
}
