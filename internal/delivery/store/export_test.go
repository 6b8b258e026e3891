package store

// Migrate lets tests cut a conversion short.
var Migrate = migrate
