package config

// Secret is text that must never be shown. Printing or encoding it gives a placeholder.
type Secret string

const hidden = "[hidden]"

// Reveal returns the text, for the one place that sends it.
func (s Secret) Reveal() string { return string(s) }

func (Secret) String() string { return hidden }

// GoString hides the text from %#v.
func (Secret) GoString() string { return hidden }

// MarshalText hides the text from encoders.
func (Secret) MarshalText() ([]byte, error) { return []byte(hidden), nil }
