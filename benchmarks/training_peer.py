"""transformers' DecisionTransformerModel, trained on our batches by our recipe."""

import torch
from torch import Tensor, nn
from transformers import DecisionTransformerConfig, DecisionTransformerModel

from gridlens.models.batches import Batches
from gridlens.models.network import DecisionTransformer, Inputs
from gridlens.models.settings import Recipe
from gridlens.models.trainer import BATCHES_AHEAD, action_loss, learning_rate, new_model
from gridlens.trajectories.steps import Steps


class PeerTrainer:
    def __init__(self, steps: Steps, recipe: Recipe, seed: int, bfloat16: bool = False) -> None:
        self.recipe, self.bfloat16, self.step = recipe, bfloat16, 0
        self.batches, self.device = Batches(steps, recipe, seed), recipe.device
        self.encoder = new_model(steps, recipe, seed).to(self.device)
        sample = torch.tensor(steps.frames[steps.frame[::100]], device=self.device)
        self.centre = self.encoder.present_items(sample).mean(0)
        config = DecisionTransformerConfig(
            state_dim=len(self.centre),
            act_dim=len(self.encoder.actions),
            hidden_size=recipe.width,
            max_ep_len=self.encoder.card.max_time,
            action_tanh=False,
            n_positions=3 * recipe.context,
            n_layer=recipe.layers,
            n_head=recipe.heads,
            n_inner=recipe.mlp_width or 2 * recipe.width,
            resid_pdrop=0,
            embd_pdrop=0,
            attn_pdrop=0,
            use_cache=False,
            bos_token_id=0,
            eos_token_id=0,
        )
        torch.manual_seed(seed)
        self.model = DecisionTransformerModel(config).to(self.device)
        # It would also predict states and returns, which no loss reads.
        self.model.predict_state = self.model.predict_return = nn.Identity()
        self.upcoming: list[Inputs] = []
        matrices = [weight for weight in self.model.encoder.h.parameters() if weight.dim() == 2]
        others = [weight for weight in self.model.parameters() if weight not in set(matrices)]
        self.optimizer = torch.optim.AdamW(
            [{"params": matrices, "weight_decay": recipe.weight_decay}, {"params": others}],
            betas=(0.9, 0.98),
            weight_decay=0,
            fused=True,
        )

    def logits(self, inputs: Inputs) -> Tensor:
        centred = self.encoder.present_items(inputs.frames) - self.centre
        count = len(self.encoder.actions)
        with torch.autocast(self.device, torch.bfloat16, enabled=self.bfloat16):
            output = self.model(
                states=nn.functional.pad(centred, (0, 0, 0, 1))[inputs.frame],
                actions=nn.functional.one_hot(inputs.action % count, count).float(),
                returns_to_go=inputs.returns[..., None],
                timesteps=inputs.time,
            )
        return output.action_preds[..., :-1].float()

    def advance(self) -> None:
        if not self.upcoming:
            ahead = range(self.step, self.step + (BATCHES_AHEAD if self.device == "cpu" else 1))
            self.upcoming = [Inputs.of(self.batches.training(step), self.device) for step in ahead]
        inputs = self.upcoming.pop(0)
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate(self.recipe, self.step)
        self.optimizer.zero_grad()
        action_loss(self.logits(inputs), inputs).backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 1.0, foreach=True)
        self.optimizer.step()
        self.step += 1

    @torch.no_grad()
    def copy_weights(self, ours: DecisionTransformer) -> None:
        """Make the peer compute our function. Our position table takes its input norm's place."""
        peer, positions = self.model, nn.functional.pad(ours.positions, (0, 0, 0, 1))
        peer.embed_ln.forward = lambda tokens: tokens + positions
        for weight in peer.parameters():
            weight.zero_()
        peer.embed_state.weight.copy_(ours.items.T)
        peer.embed_action.weight.copy_(ours.actions.T)
        peer.embed_return.weight.copy_(ours.returns[:, None])
        peer.embed_timestep.weight.copy_(ours.times)
        peer.predict_action[0].weight[:-1] = ours.readout.weight
        peer.predict_action[0].bias[:-1] = ours.readout.bias
        peer.encoder.ln_f.load_state_dict(ours.final_norm.state_dict())
        for theirs, block in zip(peer.encoder.h, ours.blocks, strict=True):
            theirs.ln_1.load_state_dict(block.attention_norm.state_dict())
            theirs.ln_2.load_state_dict(block.mlp_norm.state_dict())
            for layer, parts in [
                (theirs.attn.c_attn, [block.query, block.key_value]),
                (theirs.attn.c_proj, [block.attention_out]),
                (theirs.mlp.c_fc, [block.mlp_in]),
                (theirs.mlp.c_proj, [block.mlp_out]),
            ]:
                layer.weight.copy_(torch.cat([part.weight for part in parts]).T)
                layer.bias.copy_(torch.cat([part.bias for part in parts]))
