"""The engine of `Method.fit`: inputs, batches, schedules and distribution."""
