// Command jobprobe takes simfleet's place in tests of the jobspecs and of the
// local cluster. It prints what Nomad gave it. As "dispatcher" it then serves
// the same text, and as "worker" it waits for a signal.
package main

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"time"
)

func main() {
	report := describe()
	fmt.Print(report)
	switch os.Args[1] {
	case "dispatcher":
		log.Fatal(http.ListenAndServe(os.Args[3], http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, report)
		})))
	case "worker":
		time.Sleep(10 * time.Minute)
	}
}

// describe gives the arguments, the environment, and the content of each file
// that a flag names.
func describe() string {
	report := fmt.Sprintf("args: %s\n%s\n", strings.Join(os.Args[1:], " "), strings.Join(os.Environ(), "\n"))
	for i, arg := range os.Args {
		if arg != "--ticket" && arg != "--payload" && arg != "--addr-file" {
			continue
		}
		if content, err := os.ReadFile(os.Args[i+1]); err == nil {
			report += fmt.Sprintf("%s: %q\n", arg, content)
		}
	}
	return report
}
