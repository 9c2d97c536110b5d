import numpy as np
import torch
import transformers

from ml.neural.layers import Encoder
from ml.neural.packing import Packing


def test_packed_sequences_match_a_padded_bert_with_the_same_weights():
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 24}
    config = transformers.RobertaConfig(
        **sizes, num_hidden_layers=2, vocab_size=50, layer_norm_eps=1e-5, initializer_range=0.3
    )
    bert, ours = transformers.RobertaModel(config).eval(), Encoder(2, 16, 2, 24)
    assert ours.start_from(bert.state_dict())
    lengths = np.array([5, 1, 3, 5])
    real = torch.arange(5) < torch.as_tensor(lengths)[:, None]

    theirs = bert(torch.randint(3, 50, (4, 5)), attention_mask=real, output_hidden_states=True)
    packing = Packing.of(lengths)
    packed = ours(theirs.hidden_states[0][real][packing.items], packing)

    torch.testing.assert_close(packed, theirs.last_hidden_state[real][packing.items])
    assert not Encoder(2, 32, 2, 24).start_from(bert.state_dict())
    assert not Encoder(3, 16, 2, 24).start_from(bert.state_dict())


def test_a_node_is_moved_only_by_those_that_its_mask_lets_it_see():
    torch.manual_seed(0)
    encoder, packing = Encoder(3, 8, 2, 16), Packing.of(np.array([3]))
    masks = [torch.tensor([[[1, 0, 0], [1, 1, 0], [0, 0, 1]]], dtype=torch.bool)]
    nodes = torch.randn(3, 8)

    def moved_by(node):
        changed = nodes.clone()
        changed[node] = torch.randn(8)
        difference = encoder(changed, packing, masks) - encoder(nodes, packing, masks)
        return (difference.abs().sum(dim=1) > 1e-6).tolist()

    assert [moved_by(node) for node in range(3)] == masks[0][0].T.tolist()
