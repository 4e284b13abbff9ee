package sim

import "strings"

// FoldLabel returns the form in which labels are compared, whatever their case. It goes by way of
// upper case because some letters, such as the Greek sigma, have two lower cases.
func FoldLabel(label string) string { return strings.ToLower(strings.ToUpper(label)) }
