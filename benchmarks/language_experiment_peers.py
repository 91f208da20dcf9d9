"""Peers for the decoy search and for path patching. Both give logit differences."""

import copy
from functools import partial
from itertools import groupby

import torch
from transformers import DynamicCache


def candidates(module, tokenizer, item, batch, logits_to_keep):
    """The prefix's keys and values are cached, and each batch gets a copy of them."""

    def work():
        contexts, cache = torch.tensor(item["contexts"]), DynamicCache()
        shared = int((contexts != contexts[0]).any(0).nonzero()[0])
        module.base_model(contexts[:1, :shared], cache=cache)
        for rows in contexts[:, shared:].split(batch):
            copies = copy.deepcopy(cache)
            copies.batch_repeat_interleave(len(rows))
            logits = module(rows, cache=copies, logits_to_keep=logits_to_keep).logits
            answer, foil = logits[:, -1, item["choice"]].T
            yield from (answer - foil).tolist()

    return lambda: list(work())


def hooked_gpt2(module):
    """Built by hand, since `from_pretrained` would fetch the model again under another name."""
    from transformer_lens import HookedTransformer, HookedTransformerConfig
    from transformer_lens.pretrained.weight_conversions import convert_gpt2_weights

    given = module.config
    config = HookedTransformerConfig(
        n_layers=given.n_layer,
        d_model=given.n_embd,
        n_ctx=given.n_positions,
        d_head=given.n_embd // given.n_head,
        d_vocab=given.vocab_size,
        act_fn=given.activation_function,
        device="cpu",
        init_weights=False,
    )
    model = HookedTransformer(config)
    model.load_state_dict(convert_gpt2_weights(module, config), strict=False)
    return model


def paths(module, tokenizer, item, batch, resumes):
    """Each row of a batch takes one path, and the head runs on the last token alone.

    TransformerLens's own path patching makes a whole pass with each head's inputs split. If it
    `resumes`, a pass starts at the layer where its paths end, and only their heads are redone.
    """
    model, prompts = hooked_gpt2(module), torch.tensor([item["original"], item["flipped"]])
    answer, foil = module.lm_head.weight[item["choice"]]
    depth = model.cfg.n_layers

    def differences(stream):
        return (model.ln_final(stream[:, -1]) @ (answer - foil)).tolist()

    def add_move(move, row, head, inputs, hook):
        inputs[row, :, head] += move

    def redo(stream, row, head, inputs, hook):
        block, kind = model.blocks[hook.layer()], hook.name[-1].upper()
        weight, bias = (getattr(block.attn, f"{name}_{kind}")[head] for name in "Wb")
        inputs[row, :, head] = block.ln1(stream) @ weight + bias

    def work():
        model.set_use_split_qkv_input(False)
        _, cache = model.run_with_cache(
            prompts,
            names_filter=lambda name: name.endswith(("_z", "_resid_pre", "_resid_post")),
            stop_at_layer=depth,
        )
        model.set_use_split_qkv_input(not resumes)

        def move(layer, head, *_):
            original, flipped = cache["z", layer][:, :, head]
            return (flipped - original) @ model.blocks[layer].attn.W_O[head]

        def run(start, rows):
            if start == depth:
                return differences(
                    cache["resid_post", -1][0] + torch.stack([move(*p) for p in rows])
                )
            stream, hooks = cache["resid_pre", start][0], []
            for row, path in enumerate(rows):
                _, _, kind, layer, head = path
                hooks.append(
                    (
                        f"blocks.{layer}.attn.hook_{kind[0]}",
                        partial(redo, stream + move(*path), row, head),
                    )
                    if resumes
                    else (
                        f"blocks.{layer}.hook_{kind[0]}_input",
                        partial(add_move, move(*path), row, head),
                    )
                )
            streams = stream.repeat(len(rows), 1, 1)
            return differences(
                model.run_with_hooks(
                    streams, fwd_hooks=hooks, start_at_layer=start, stop_at_layer=depth
                )
            )

        # The paths come in order of the layer where they end. Those to the logits need no pass.
        for start, group in groupby(
            item["paths"], lambda path: path[3] * (resumes or path[3] == depth)
        ):
            rows = list(group)
            for first in range(0, len(rows), batch):
                yield from run(start, rows[first : first + batch])

    return lambda: list(work())
