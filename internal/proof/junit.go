package proof

import (
	"encoding/xml"
	"io"
	"os"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/textutil"
)

// reportPlaces are where runners write JUnit XML, in a project or in one of its modules.
var reportPlaces = []string{"*.xml", "{build,target,out,tmp,reports,test-reports,test-results,TestResults,junit}/*.xml",
	"{,*/}target/{surefire,failsafe}-reports/*.xml", "{,*/}build/test-results/*/*.xml"}

const largestReport = 64 << 20

// testCase is the part of JUnit XML that all runners agree on.
type testCase struct {
	Name    string    `xml:"name,attr"`
	Class   string    `xml:"classname,attr"`
	Failure *struct{} `xml:"failure"`
	Error   *struct{} `xml:"error"`
	Skipped *struct{} `xml:"skipped"`
}

func readJUnit(r *reading, dir string, began time.Time) {
	for _, place := range reportPlaces {
		paths, _ := doublestar.Glob(os.DirFS(dir), place, doublestar.WithNoFollow())
		for _, path := range paths {
			if file := disk.OpenIn(dir, path); file != nil {
				if info, err := file.Stat(); err == nil && !info.ModTime().Before(began) {
					readReport(r, xml.NewDecoder(io.LimitReader(file, largestReport)))
				}
				_ = file.Close()
			}
		}
	}
}

func readReport(r *reading, report *xml.Decoder) {
	report.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil } // names are only compared
	for {
		token, err := report.Token()
		if err != nil {
			return
		}
		var test testCase
		start, _ := token.(xml.StartElement)
		switch {
		case start.Name.Local != "testcase" || report.DecodeElement(&test, &start) != nil:
		case test.Failure != nil || test.Error != nil:
			r.count(anyLanguage, 0, 1, 0)
		case test.Skipped != nil:
			r.count(anyLanguage, 0, 0, 1)
		default:
			r.count(anyLanguage, 1, 0, 0)
			r.name(textutil.Line(strings.TrimPrefix(test.Class+"."+test.Name, "."), longestLine))
		}
	}
}
