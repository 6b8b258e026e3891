package daemon

import "context"

func (d *Daemon) openRecorder(context.Context) error { return nil }
