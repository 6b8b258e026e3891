package health

import (
	"reflect"
	"regexp"

	"github.com/gnssd/gnssd/internal/status"
)

// withheld stands for a text, so that an error still counts as one.
const withheld = "(needs http.token)"

// publicTexts are the plain strings that anybody may read. They come from the build or the configuration's own
// words, never from a layer, a sink or a server.
var publicTexts = map[string]bool{
	"Health.Version": true, "Health.Consumers": true, "Receiver.Device": true, "Rate.Protocol": true,
	"Consumer.Policy": true, "Sink.Name": true, "Sink.Type": true, "Sink.MQTTVersion": true,
}

var (
	statusPackage = reflect.TypeFor[status.Health]().PkgPath()
	oneWord       = regexp.MustCompile(`^[a-z_]*$`)
)

// Redacted copies a snapshot for a client without the token. Only numbers, flags, states and publicTexts pass, so a
// new figure is private until it is listed. The reasons are made again from what has passed.
func Redacted(h status.Health) status.Health {
	var public status.Health
	copyPublic(reflect.ValueOf(&public).Elem(), reflect.ValueOf(h), "")
	Diagnose(&public)
	public.Status = h.Status
	return public
}

// copyPublic copies the public part of a value, which lies in the struct field of the given name.
func copyPublic(to, from reflect.Value, field string) {
	switch kind := from.Kind(); {
	case from.IsZero():
	case from.CanInt(), from.CanUint(), from.CanFloat(), kind == reflect.Bool, isPublicText(from, field):
		to.Set(from)
	case kind == reflect.String:
		to.SetString(withheld)
	case kind == reflect.Pointer:
		to.Set(reflect.New(from.Type().Elem()))
		copyPublic(to.Elem(), from.Elem(), field)
	case kind == reflect.Struct:
		for f, value := range from.Fields() {
			if f.IsExported() {
				copyPublic(to.FieldByIndex(f.Index), value, from.Type().Name()+"."+f.Name)
			}
		}
	case kind == reflect.Slice && from.Type().Elem().Kind() != reflect.Uint8: // bytes may be text
		to.Set(reflect.MakeSlice(from.Type(), from.Len(), from.Len()))
		for i := range from.Len() {
			copyPublic(to.Index(i), from.Index(i), field)
		}
	case kind == reflect.Map:
		to.Set(reflect.MakeMap(from.Type()))
		for key, value := range from.Seq2() {
			if isPublicText(key, field) {
				entry := reflect.New(value.Type()).Elem()
				copyPublic(entry, value, "")
				to.SetMapIndex(key, entry)
			}
		}
	}
}

// isPublicText knows a state by its type, such as status.Mode.
func isPublicText(v reflect.Value, field string) bool {
	if v.Kind() != reflect.String {
		return false
	}
	isState := v.Type().PkgPath() == statusPackage && oneWord.MatchString(v.String())
	return isState || publicTexts[field]
}
