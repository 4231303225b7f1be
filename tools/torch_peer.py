"""Prints the parameter count and the training frames/s of a PyTorch twin.

python tools/torch_peer.py ARCHITECTURE BATCH_SIZE SECONDS
"""

import sys
import time

import torch
from torch_twins import CLASS_COUNT, LENGTH, TWINS

network, batch_size, seconds = TWINS[sys.argv[1]](), int(sys.argv[2]), float(sys.argv[3])
optimizer = torch.optim.Adam(network.parameters(), fused=True)
frames, labels = torch.randn(batch_size, 2, LENGTH), torch.randint(CLASS_COUNT, (batch_size,))
durations: list[float] = []
while len(durations) < 4 or sum(durations[1:]) < seconds:
    start = time.perf_counter()
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(network(frames), labels).backward()
    optimizer.step()
    durations.append(time.perf_counter() - start)
parameter_count = sum(parameter.numel() for parameter in network.parameters())
print(parameter_count, batch_size / float(torch.tensor(durations[1:]).median()))
